"""Safe with no configuration. docs/settings.md lists the variables."""

import secrets
from pathlib import Path

import django_stubs_ext
from django.templatetags.static import static

from konektor import environment
from konektor.environment import env

django_stubs_ext.monkeypatch()

ROOT = Path(__file__).resolve().parent.parent
_url = environment.public_url()
_https = _url.scheme == "https"

KONEKTOR_HOME = environment.home()
KONEKTOR_URL = _url.geturl()
KONEKTOR_ENCRYPTION_KEYS = environment.encryption_keys(KONEKTOR_HOME)
KONEKTOR_EGRESS_ALLOW = environment.listed_hosts()
KONEKTOR_CA_FILE = environment.ca_file()
KONEKTOR_LIMITS = environment.limits("KONEKTOR_LIMITS")
KONEKTOR_CEILINGS = {
    "tools": 64,
    "parameters": 32,
    "steps": 16,
    "description_characters": 2_000,
    "calls_per_hour": 10_000,
} | environment.limits("KONEKTOR_CEILINGS")
KONEKTOR_CAPACITY = environment.number("KONEKTOR_CAPACITY", default=2_000, least=2)
KONEKTOR_TRUSTED_PROXIES = environment.trusted_proxies()
KONEKTOR_STOP_DELAY = environment.number("KONEKTOR_STOP_DELAY", default=0, least=0)
KONEKTOR_METRICS_TOKEN = environment.metrics_token()
KONEKTOR_ACCESS_LOG = environment.choice("KONEKTOR_ACCESS_LOG", "false", "true") == "true"
KONEKTOR_TRACES = environment.wants_traces()
KONEKTOR_SWEEP_SECONDS = 2.0
KONEKTOR_LEASE_SECONDS = 15.0

DEBUG = False
SECRET_KEY = env.str("KONEKTOR_SECRET_KEY", "") or environment.kept(
    KONEKTOR_HOME / "secret-key", lambda: secrets.token_urlsafe(50)
)
ALLOWED_HOSTS = [str(_url.hostname), "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [KONEKTOR_URL]
CSRF_FAILURE_VIEW = "apps.workspaces.switching.refuse_form"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _https
SECURE_HSTS_SECONDS = 31_536_000 if _https else 0
DATA_UPLOAD_MAX_MEMORY_SIZE = None  # konektor.asgi bounds every body before Django reads it.

INSTALLED_APPS = [
    "unfold.apps.BasicAppConfig",
    "apps.workspaces.admin_config.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "apps.workspaces",
    "apps.activity",
    "apps.tools",
    "apps.agents",
    "apps.inbox",
    "apps.gateway",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "apps.workspaces.switching.WorkspaceMiddleware",
]
ROOT_URLCONF = "konektor.urls"
ASGI_APPLICATION = "konektor.asgi.application"
KONEKTOR_WORKER_APPLICATION = "apps.gateway.operations.front.worker"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"

DATABASES = {"default": environment.database(KONEKTOR_HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
KONEKTOR_REDIS_URL = environment.redis_url(DATABASES["default"])
CHANNEL_LAYERS = {
    "default": {
        # The other Redis layer times out when idle under redis-py 8.
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {
            "hosts": [{"address": KONEKTOR_REDIS_URL, "socket_connect_timeout": 2}],
            "prefix": "konektor",
        },
    }
    if KONEKTOR_REDIS_URL
    else {
        "BACKEND": "channels.layers.InMemoryChannelLayer",
        "CONFIG": {"capacity": 100_000, "group_expiry": 10**9},
    }
}

vars().update(environment.mail())
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = environment.sender(str(_url.hostname))

TIME_ZONE = "UTC"
USE_I18N = False

AUTH_USER_MODEL = "workspaces.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = "/admin/login/"
LOGIN_REDIRECT_URL = "/admin/"
PASSWORD_RESET_TIMEOUT = 3_600

ACCOUNT_ADAPTER = "apps.workspaces.accounts.adapters.Accounts"
ACCOUNT_FORMS = {"login": "apps.workspaces.accounts.forms.SignInForm"}
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "none"  # A mailed invitation does that.
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
# None by network address alone: behind a proxy, one guesser would lock everyone out.
ACCOUNT_RATE_LIMITS = {
    "login": None,
    "login_failed": "5/15m/key",
    "reset_password": "5/15m/key",
    "reset_password_from_key": None,
}
# The throttle counts here, so it lasts over a restart. A small table could be flooded empty.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "konektor_cache",
        "OPTIONS": {"MAX_ENTRIES": 200_000},
    }
}
MFA_ADAPTER = "apps.workspaces.accounts.adapters.TwoFactor"
MFA_FORMS = {
    "authenticate": "apps.workspaces.accounts.code_forms.Authenticate",
    "reauthenticate": "apps.workspaces.accounts.code_forms.Reauthenticate",
    "activate_totp": "apps.workspaces.accounts.code_forms.Activate",
}
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "Konektor"
MFA_TOTP_TOLERANCE = 1  # A phone's clock may be half a minute off.

KONEKTOR_SSO_NAME = ""
if _provider := environment.openid_provider():
    KONEKTOR_SSO_NAME = _provider["name"]
    INSTALLED_APPS += ["allauth.socialaccount", "allauth.socialaccount.providers.openid_connect"]
    SOCIALACCOUNT_ADAPTER = "apps.workspaces.accounts.sso.SingleSignOn"
    SOCIALACCOUNT_PROVIDERS = {
        "openid_connect": {
            "APPS": [_provider],
            "provider_class": "apps.workspaces.accounts.sso_provider.Provider",
        }
    }

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "script-src": ["'self'", "'unsafe-eval'"],  # Unfold's Alpine evaluates strings.
        "style-src": ["'self'", "'unsafe-inline'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

UNFOLD = {
    "SITE_TITLE": "Konektor",
    "SITE_HEADER": "Konektor",
    "SITE_FAVICONS": [
        {"rel": "icon", "type": "image/svg+xml", "href": lambda _: static("konektor/icon.svg")}
    ],
    "SITE_URL": None,
    "SHOW_VIEW_ON_SITE": False,
    "STYLES": [lambda _: static("konektor/konektor.css"), lambda _: static("konektor/shell.css")],
    "SCRIPTS": [lambda _: static("konektor/shell.js")],
    "ENVIRONMENT": "apps.agents.admin.notice.model_notice",
    "SIDEBAR": {"navigation": "apps.workspaces.admin.navigation.sidebar"},
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["apps.workspaces.api.auth.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_PARSER_CLASSES": ["apps.workspaces.api.codec.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["apps.workspaces.api.codec.JsonRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "apps.workspaces.api.codec.AlwaysJson",
    "DEFAULT_PAGINATION_CLASS": "apps.workspaces.api.pages.Pages",
    "DEFAULT_SCHEMA_CLASS": "apps.workspaces.api.schema.Schema",
    "EXCEPTION_HANDLER": "apps.workspaces.api.errors.handle_exception",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Konektor API",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "COMPONENT_SPLIT_REQUEST": True,
    "OAS_VERSION": "3.1.0",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "POSTPROCESSING_HOOKS": [],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"class": "apps.workspaces.runtime.logs.PlainFormatter"},
        "json": {"class": "apps.workspaces.runtime.logs.JsonFormatter"},
    },
    "handlers": {
        "console": {
            "class": "logging.StreamHandler",
            "formatter": environment.choice("KONEKTOR_LOG_FORMAT", "plain", "json"),
        }
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "konektor": {"level": "INFO"},
        "channels_redis": {"level": "CRITICAL"},  # A traceback a second while Redis is down.
    },
}
