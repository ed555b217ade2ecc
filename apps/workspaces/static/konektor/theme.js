// Pages outside the admin follow the colours that were chosen inside it.
{
  const chosen = JSON.parse(localStorage.getItem("adminTheme")) ?? "auto";
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.documentElement.classList.add(chosen === "auto" ? system : chosen);
}
