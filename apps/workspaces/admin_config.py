from django.contrib.admin import apps


class AdminConfig(apps.AdminConfig):
    default_site = "apps.workspaces.admin_site.Site"
