from konektor.services.executor.soap.shapes import *  # noqa: F403
