// What every page shares: menus that close, and buttons that copy.
{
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
    // A reload must not send the form again, and make a second key or link.
    if (document.querySelector("[data-shown-once]")) history.replaceState(null, "", location.href);
  });
}
