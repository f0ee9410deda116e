// The button that chooses between the system's colours, light and dark.

const THEMES = ['auto', 'light', 'dark'];

/** @param {HTMLElement} button */
export function offerThemes(button) {
  let theme = localStorage.getItem('weir-theme') ?? THEMES[0];
  function apply() {
    document.documentElement.dataset.theme = theme;
    button.textContent = `Theme: ${theme}`;
    dispatchEvent(new Event('refresh'));
  }
  button.addEventListener('click', () => {
    theme = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
    localStorage.setItem('weir-theme', theme);
    apply();
  });
  apply();
}
