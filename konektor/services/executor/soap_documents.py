from konektor.services.executor.soap.documents import *  # noqa: F403
