from konektor.services.executor.soap.requests import *  # noqa: F403
