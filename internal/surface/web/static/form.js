// A form's preview holds only until a field changes. The server sees to that too.
import {on} from './app.js';
import './picker.js';

on('input', '#form [name^="f."]', () => {
  document.querySelector('.previewed')?.classList.add('outdated');
  document.getElementById('outdated')?.removeAttribute('hidden');
  document.getElementById('send')?.setAttribute('disabled', '');
  document.getElementById('preview')?.classList.add('primary');
});
