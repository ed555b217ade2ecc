// What every page shares: its workspace, menus that close, and buttons that copy.
{
  // Another tab may switch workspace. Whatever this page's scripts send stays in this one.
  const send = window.fetch;
  window.fetch = (address, options) => {
    const headers = new Headers(options?.headers ?? address.headers);
    const slug = document.querySelector("[data-page-workspace]")?.dataset.pageWorkspace;
    if (slug) headers.set("X-Page-Workspace", slug); // The CSP lets it go to no other site.
    return send(address, { ...options, headers });
  };

  const openMenus = () => document.querySelectorAll(".k-menu[open]");

  const copy = async (button) => {
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Press Ctrl+C"; // Browsers keep the clipboard from plain HTTP pages.
    }
    setTimeout(() => (button.textContent = "Copy"), 3000);
  };

  document.addEventListener("click", ({ target }) => {
    for (const menu of openMenus()) menu.open = menu.contains(target);
    const button = target.closest("button[data-copy]");
    if (button?.closest(".k-copy")) copy(button);
  });

  document.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    for (const menu of openMenus()) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  });

  document.addEventListener("DOMContentLoaded", () => {
    // On a short screen the last links are below the fold. scrollIntoView would move where Tab starts.
    const here = document.querySelector(".k-sidebar-links [aria-current]");
    const links = here?.closest(".k-sidebar-links");
    links?.scrollBy(0, here.getBoundingClientRect().bottom + 48 - links.getBoundingClientRect().bottom);

    // A reload must not send the form again, and make a second key or link.
    if (document.querySelector("[data-shown-once]")) history.replaceState(null, "", location.href);
  });
}
