// A field with data-picker suggests rows as one types.
import {fragment, on} from './app.js';

const typingPauseMillis = 200;

let timer = 0;

/** @param {HTMLElement} element */
function suggest(element) {
  const input = /** @type {HTMLInputElement} */ (element), q = input.value;
  const address = new URL(input.dataset.picker ?? '', document.baseURI);
  address.searchParams.set('q', q);
  clearTimeout(timer);
  timer = setTimeout(async () => {
    const html = await fragment(address.href);
    if (input.list && input.value === q) input.list.innerHTML = html;
  }, typingPauseMillis);
}
on('focusin', '[data-picker]', suggest);
on('input', '[data-picker]', suggest);
