from konektor.services.executor.soap.wsdl import *  # noqa: F403
