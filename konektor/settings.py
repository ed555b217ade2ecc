"""Safe with no configuration. docs/settings.md lists the variables."""

import secrets
from datetime import timedelta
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
KONEKTOR_SWEEP_SECONDS = 2.0
KONEKTOR_LEASE_SECONDS = 15.0

DEBUG = False
SECRET_KEY = env.str("KONEKTOR_SECRET_KEY", "") or environment.kept(
    KONEKTOR_HOME / "secret-key", lambda: secrets.token_urlsafe(50)
)
ALLOWED_HOSTS = [str(_url.hostname), "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [KONEKTOR_URL]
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
    "axes",
    "apps.workspaces",
    "apps.activity",
    "apps.tools",
    "apps.agents",
    "apps.inbox",
    "apps.gateway",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "konektor.urls"
ASGI_APPLICATION = "konektor.asgi.application"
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
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_USE_MANIFEST = False

DATABASES = {
    "default": env.db_url("DATABASE_URL")
    if env.str("DATABASE_URL", "")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": KONEKTOR_HOME / "konektor.sqlite3"}
}
if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    DATABASES["default"]["OPTIONS"] = {
        # Writers queue at BEGIN, so a transaction never acts on rows that have since changed.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CHANNEL_LAYERS = {
    "default": {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"capacity": 100_000}}
}

TIME_ZONE = "UTC"
USE_I18N = False

AUTH_USER_MODEL = "workspaces.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = "/admin/login/"
LOGIN_REDIRECT_URL = "/admin/"
# By account and address together, so that one guesser behind a proxy locks nobody else out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_ENABLE_ADMIN = False
AXES_USERNAME_FORM_FIELD = "username"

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
    "SITE_SYMBOL": "cable",
    "SITE_URL": None,
    "SHOW_VIEW_ON_SITE": False,
    "STYLES": [lambda request: static("konektor/konektor.css")],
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
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "konektor": {"level": "INFO"},
    },
}
