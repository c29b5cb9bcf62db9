// Keeps the page current, and adds shortcuts. Every view works without it.
'use strict';

const pollEvery = 700;
const pollHiddenEvery = 10000;
const giveUpAfter = 5000;
const typingPause = 150;

// patch makes an element like its new version, and touches only what differs.
// That is what keeps focus, scroll and selection.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  const isReaders = name => name === 'open' || (name === 'value' && old.type === 'search');
  for (const {name} of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !isReaders(name)) old.removeAttribute(name);
  }
  for (const {name, value} of fresh.attributes) {
    if (old.getAttribute(name) !== value && !isReaders(name)) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  return `${node.nodeName} ${node.id || node.dataset.key || ''}`;
}

function patchChildren(parent, fresh) {
  const unused = new Map();
  for (const child of parent.childNodes) {
    const key = keyOf(child);
    if (!unused.has(key)) unused.set(key, []);
    unused.get(key).push(child);
  }
  const wanted = [...fresh.childNodes].map(child => {
    const old = unused.get(keyOf(child))?.shift();
    if (old) patch(old, child);
    return old ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();

  let next = parent.firstChild;
  for (const child of wanted) {
    // Moving a node drops its focus and selection, so the others move round it.
    if (child !== next && child.parentNode === parent && isInUse(child)) {
      while (next !== child) {
        const passed = next;
        next = next.nextSibling;
        passed.remove();
      }
    }
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

function isInUse(node) {
  return node.contains(document.activeElement) || node.contains(getSelection().anchorNode);
}

// follow polls the view's own URL. It holds no connection, of which a browser allows only six for all its tabs.
function follow() {
  let timer, asking, etag;
  let answered = new Date();

  async function refresh() {
    clearTimeout(timer);
    asking?.abort();
    const mine = asking = new AbortController();
    const deadline = setTimeout(() => mine.abort(), giveUpAfter);
    let trouble = '';
    try {
      trouble = await load(mine.signal);
    } catch {
      trouble = 'This page has lost its server, and keeps trying.';
    }
    clearTimeout(deadline);
    if (asking !== mine) return;
    if (!trouble) answered = new Date();
    showContact(trouble && `${trouble} What it shows is from ${answered.toLocaleString()}.`);
    timer = setTimeout(refresh, document.hidden ? pollHiddenEvery : pollEvery);
  }

  async function load(signal) {
    const response = await fetch(location.href, {signal, cache: 'no-store', headers: etag ? {'If-None-Match': etag} : {}});
    if (response.status === 304) return '';
    if (response.status === 401 || response.status === 403) {
      return 'The server no longer accepts this page’s token. Open the URL that it printed.';
    }
    const fresh = new DOMParser().parseFromString(await response.text(), 'text/html');
    if (!fresh.getElementById('view')) return `The server answers ${response.status}, and this page keeps trying.`;
    if (fresh.documentElement.dataset.assets !== document.documentElement.dataset.assets) {
      location.reload();
      return '';
    }
    etag = response.headers.get('ETag');
    document.title = fresh.title;
    for (const id of ['fleet-name', 'view']) patch(document.getElementById(id), fresh.getElementById(id));
    return '';
  }

  document.addEventListener('visibilitychange', () => document.hidden || refresh());
  showContact('');
  timer = setTimeout(refresh, pollEvery);
  return refresh;
}

function showContact(trouble) {
  const say = (id, text) => {
    const element = document.getElementById(id);
    if (element.textContent !== text) element.textContent = text;
  };
  document.documentElement.dataset.contact = trouble ? 'lost' : 'live';
  say('contact', trouble ? 'Not live' : 'Live');
  say('lost', trouble);
}

function searchAsYouType(refresh) {
  let timer;
  document.addEventListener('input', ({target: {form}}) => {
    if (!form) return;
    clearTimeout(timer);
    timer = setTimeout(() => {
      const url = new URL(form.action);
      url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
      history.replaceState(null, '', url);
      refresh();
    }, typingPause);
  });
}

const arrows = {ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0]};

// linkBeside returns the nearest link in a direction from a cell of the grid.
function linkBeside(cell, [down, right]) {
  const rows = cell.closest('tbody').rows;
  let row = cell.parentNode.sectionRowIndex, column = cell.cellIndex;
  for (;;) {
    const next = rows[row += down]?.cells[column += right];
    if (!next || next.querySelector('a')) return next?.querySelector('a');
  }
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches('input')) return;
  const cell = event.target.closest('.grid tbody :is(td, th)');
  let next;
  if (event.key === '/') next = document.querySelector('input[type=search]');
  else if (cell && arrows[event.key]) next = linkBeside(cell, arrows[event.key]);
  if (!next) return;
  event.preventDefault();
  next.focus();
}

// A browser may refuse storage. The choice of theme then lasts for this page alone.
function storedTheme(theme) {
  try {
    if (theme) localStorage.setItem('theme', theme);
    return localStorage.getItem('theme');
  } catch {
    return theme;
  }
}

function offerThemes() {
  const themes = ['auto', 'light', 'dark'];
  const button = document.getElementById('theme'), {dataset} = document.documentElement;
  const label = () => button.title = button.ariaLabel = `Theme: ${dataset.theme}`;
  button.addEventListener('click', () => {
    dataset.theme = storedTheme(themes[(themes.indexOf(dataset.theme) + 1) % themes.length]);
    label();
  });
  label();
  button.hidden = false;
}

// This runs before the first paint, so that the wrong theme never flashes.
document.documentElement.dataset.theme = storedTheme() ?? 'auto';
document.addEventListener('DOMContentLoaded', () => {
  offerThemes();
  searchAsYouType(follow());
  document.addEventListener('keydown', onKey);
});
