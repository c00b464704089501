// A list's filter: the control that fits the property, and the rows that a picker suggests.
import {fragment, on} from './app.js';

const form = /** @type {HTMLFormElement} */ (document.getElementById('filter'));
const control = /** @type {HTMLElement} */ (document.getElementById('control'));
const typingPauseMillis = 200;

on('change', '#filter [name=field]', async element => {
  const select = /** @type {HTMLSelectElement} */ (element), field = select.value;
  control.replaceChildren();
  const html = await fragment(`${form.action}/control?${new URLSearchParams({field})}`);
  if (select.value === field) control.innerHTML = html;
});

let timer = 0;

/** @param {HTMLElement} element */
function suggest(element) {
  const input = /** @type {HTMLInputElement} */ (element), q = input.value;
  clearTimeout(timer);
  timer = setTimeout(async () => {
    const html = await fragment(`${input.dataset.picker}?${new URLSearchParams({q})}`);
    if (input.list && input.value === q) input.list.innerHTML = html;
  }, typingPauseMillis);
}
on('focusin', '[data-picker]', suggest);
on('input', '[data-picker]', suggest);
