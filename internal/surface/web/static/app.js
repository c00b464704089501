// What every page does: parts that load later, keys, menus and the theme.
import './repeat.js';
import './drafts.js';
import './live.js';

/**
 * Asks the server for something on behalf of a page. A failure comes back as a notice in HTML.
 * @param {string} address
 * @param {RequestInit} [options]
 */
export const request = (address, options) => fetch(address, {...options, headers: {'X-Fragment': '1'}});

export const unreachable = '<div class="notice bad" role="alert"><p>The server cannot be reached. Reload the page to see how things stand.</p></div>';

/**
 * Returns a part of a page, or a notice that says why not. The server has escaped all that is in it.
 * @param {string} address
 * @returns {Promise<string>}
 */
export async function fragment(address) {
  try {
    const response = await request(address);
    return response.headers.get('Content-Type')?.startsWith('text/html') ? await response.text() : unreachable;
  } catch {
    return unreachable;
  }
}

/**
 * Returns what the server answers in JSON, or null if it fails to.
 * @template T
 * @param {string} address
 * @returns {Promise<T | null>}
 */
export const fetchJSON = address => request(address).then(response => response.ok ? response.json() : null).catch(() => null);

/**
 * Handles an event on all elements that match a selector, also those that come later.
 * @param {string} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: Event) => void} handle
 */
export function on(type, selector, handle) {
  document.addEventListener(type, event => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  });
}

/**
 * Returns the key of an event if it is meant as a shortcut, and not as text.
 * @param {KeyboardEvent} event
 */
export function shortcut(event) {
  const typing = event.target instanceof Element && event.target.matches('textarea, select, input:not([type=checkbox])');
  return typing || event.ctrlKey || event.metaKey || event.altKey ? '' : event.key;
}

/** @param {ParentNode} root */
function loadParts(root) {
  for (const part of root.querySelectorAll('[data-load]')) {
    const address = part.getAttribute('data-load');
    if (!address || part.closest('details:not([open])')) continue;
    part.setAttribute('data-load', '');
    fragment(address).then(html => { part.innerHTML = html; });
  }
}
loadParts(document);

// Not by scrollIntoView, after which Tab would pass over the link that skips the menu.
const here = document.querySelector('.sidebar [aria-current]'), pages = here?.parentElement;
if (here instanceof HTMLElement && pages && here.offsetTop > pages.clientHeight) pages.scrollTop = here.offsetTop - pages.clientHeight / 2;

for (const marked of document.querySelectorAll('.picture .current')) {
  const picture = /** @type {Element} */ (marked.closest('.picture')), box = marked.getBoundingClientRect();
  picture.scrollLeft = box.x + box.width / 2 - picture.getBoundingClientRect().x - picture.clientWidth / 2;
}

// Pointing at a box of a picture brings out its lines.
document.addEventListener('pointerover', event => {
  const node = /** @type {Element} */ (event.target).closest('.node');
  document.querySelectorAll('.near').forEach(edge => edge.classList.remove('near'));
  const svg = node?.closest('svg');
  if (node && svg) svg.querySelectorAll(`[data-ends~="${[...svg.querySelectorAll('.node')].indexOf(node)}"]`).forEach(edge => edge.classList.add('near'));
});
document.addEventListener('toggle', event => loadParts(/** @type {Element} */ (event.target)), true);

// The answer to a form takes the address at which it can be loaded again.
if (document.body.dataset.address) history.replaceState(null, '', document.body.dataset.address);

/** @param {EventTarget | null} inside stays open */
function closeMenus(inside) {
  for (const menu of document.querySelectorAll('.dropdown[open], .sidebar.open')) {
    if (inside instanceof Node && menu.contains(inside)) continue;
    menu.removeAttribute('open');
    menu.classList.remove('open');
    document.querySelector(`[data-toggle="${menu.id}"]`)?.setAttribute('aria-expanded', 'false');
  }
}
document.addEventListener('click', event => closeMenus(event.target));

on('click', '[data-toggle]', button => {
  const menu = document.getElementById(button.dataset.toggle ?? '');
  menu?.classList.add('open');
  menu?.querySelector('summary')?.focus();
  button.setAttribute('aria-expanded', 'true');
});

document.addEventListener('keydown', event => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.key === 'Escape') {
    closeMenus(null);
    target.blur();
  } else if (event.key === 'Enter' && (event.ctrlKey || event.metaKey) && target instanceof HTMLTextAreaElement) {
    target.form?.requestSubmit();
  }
  // A key that is held down must not decide one proposal after another.
  const key = event.repeat ? '' : shortcut(event);
  const control = key && [...document.querySelectorAll(`[data-key="${CSS.escape(key)}"]`)].find(each => each.checkVisibility());
  if (control instanceof HTMLElement && !control.closest('[aria-busy]')) {
    event.preventDefault();
    if (control.matches('button, [type=checkbox]')) control.click();
    else control.focus();
  }
});

on('click', '[data-theme-switch]', () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  root.dataset.theme = dark ? 'light' : 'dark';
  document.cookie = `ontogate_theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
});

on('click', '[data-copy]', async button => {
  const text = button.previousElementSibling;
  if (!text) return;
  getSelection()?.selectAllChildren(text);
  await navigator.clipboard?.writeText(text.textContent ?? ''); // there is none without HTTPS, and the selection remains
});

on('click', '[data-show]', button => {
  button.closest('[data-view]')?.setAttribute('data-view', button.dataset.show ?? '');
  for (const each of button.parentElement?.children ?? []) each.setAttribute('aria-pressed', String(each === button));
});

on('click', '.unfold', button => {
  button.nextElementSibling?.removeAttribute('hidden');
  button.remove();
});

on('submit', '[data-confirm]', (form, event) => {
  if (!confirm(form.dataset.confirm)) event.preventDefault();
});
