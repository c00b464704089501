// The chat and the console: sends what was typed, and applies the patches that stream back.
import {on, request, unreachable} from './app.js';
import {saveDraft} from './drafts.js';

/** @typedef {{pane?: string, html?: string, conversation?: string, waiting?: string}} Patch */

/** @param {string} id */
const element = id => /** @type {HTMLElement} */ (document.getElementById(id));
const form = /** @type {HTMLFormElement} */ (element('composer'));
/** @param {string} name */
const field = name => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
const isConsole = form.classList.contains('console');

/** @param {string} text */
function setText(text) {
  field('text').value = text;
  saveDraft(field('text'));
}

/** @param {string} text is put back before what has been typed since */
function giveBack(text) {
  if (!isConsole) setText([text, field('text').value].filter(Boolean).join('\n'));
}

/** @type {AbortController | null} */
let running = null;

/** @param {Patch} patch */
function apply({pane, html, conversation, waiting}) {
  if (waiting) element('waiting').textContent = waiting;
  if (conversation) {
    field('conversation').value = conversation;
    history.replaceState(null, '', 'chat?c=' + conversation);
  }
  if (!pane || !html) return;
  const into = element(pane), parsed = document.createElement('template');
  const following = into.scrollHeight - into.scrollTop - into.clientHeight < 120;
  parsed.innerHTML = html;
  const fresh = /** @type {HTMLElement} */ (parsed.content.firstElementChild), old = document.getElementById(fresh.id);
  into.querySelector('[data-welcome]')?.remove();
  if (old) old.replaceWith(fresh);
  else into.append(fresh);
  if (pane === 'steps') into.scrollTop = fresh.offsetTop - 20;
  else if (isConsole) into.scrollTop = /** @type {HTMLElement} */ ([...into.querySelectorAll('.user')].pop() ?? fresh).offsetTop - 130;
  else if (following || fresh.matches('.user, .notice')) into.scrollTop = into.scrollHeight;
}

/** @param {ReadableStream<Uint8Array>} body */
async function follow(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = '', next = await reader.read(); !next.done; next = await reader.read()) {
    const lines = (rest + next.value).split('\n');
    rest = lines.pop() ?? '';
    lines.forEach(line => apply(JSON.parse(line)));
  }
}

/** @param {AbortController | null} now */
function setRunning(now) {
  running = now;
  element('send').hidden = !!now && !isConsole;
  element('stop').hidden = !now || isConsole;
  element('messages').ariaBusy = now ? 'true' : null;
}

form.addEventListener('submit', async event => {
  event.preventDefault();
  if (running) return;
  const turn = new AbortController(), text = field('text').value;
  const body = new URLSearchParams(/** @type {string[][]} */ ([...new FormData(form)]));
  setRunning(turn);
  if (!isConsole) setText('');
  try {
    const response = await request(form.action, {method: 'POST', body, signal: turn.signal});
    if (response.ok && response.body) {
      await follow(response.body);
    } else {
      giveBack(text);
      apply({pane: 'messages', html: response.headers.get('Content-Type')?.startsWith('text/html') ? await response.text() : unreachable});
    }
  } catch {
    if (!turn.signal.aborted) {
      giveBack(text);
      apply({pane: 'messages', html: unreachable});
    } else if (field('conversation').value) {
      // The server stores how the turn ended and what it wrote, once a call that has begun is done.
      location.assign('chat?stopped&c=' + field('conversation').value);
    } else {
      giveBack(text);
    }
  }
  setRunning(null);
});

element('stop').addEventListener('click', () => running?.abort());

field('text').addEventListener('input', () => { field('title').value = ''; });
field('text').addEventListener('keydown', event => {
  if (event.key === 'Enter' && !event.shiftKey && !event.isComposing && !isConsole) {
    event.preventDefault();
    form.requestSubmit();
  }
});

// An example that writes is only filled in: it takes a second click to change real data.
on('click', '[data-example]', button => {
  field('text').value = button.dataset.example ?? '';
  field('title').value = button.dataset.title ?? '';
  if ('writes' in button.dataset) element('send').focus();
  else form.requestSubmit();
});

on('click', '[data-step]', button => {
  const step = element(button.dataset.step ?? '');
  document.querySelector('.pointed')?.classList.remove('pointed');
  step.classList.add('pointed');
  step.scrollIntoView({block: 'start', behavior: 'smooth'});
});

element('messages').scrollTop = field('conversation').value ? element('messages').scrollHeight : 0;
