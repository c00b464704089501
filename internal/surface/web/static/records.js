// A list's filter: the control that fits the property.
import {fragment, on} from './app.js';
import './picker.js';

const form = /** @type {HTMLFormElement} */ (document.getElementById('filter'));
const control = /** @type {HTMLElement} */ (document.getElementById('control'));

on('change', '#filter [name=field]', async element => {
  const select = /** @type {HTMLSelectElement} */ (element), field = select.value;
  control.replaceChildren();
  const html = await fragment(`${form.action}/control?${new URLSearchParams({field})}`);
  if (select.value === field) control.innerHTML = html;
});
