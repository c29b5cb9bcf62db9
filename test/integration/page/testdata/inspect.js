// Lists what makes the page hard to read or to use, one fault to a line.
(() => {
  const faults = [];
  const overflow = document.documentElement.scrollWidth - document.documentElement.clientWidth;
  if (overflow > 0) faults.push(`the page scrolls sideways by ${overflow} pixels`);
  if (document.getAnimations().length) faults.push('something moves, though motion is to be reduced');

  for (const control of document.querySelectorAll('a:not(svg *), button, input:not([type=hidden])')) {
    if (!(control.textContent.trim() || control.ariaLabel || control.title)) faults.push(`no name: ${control.outerHTML}`);
  }
  for (const state of document.querySelectorAll('.badge, .cell, .node, .notice')) {
    if (!state.querySelector('.icon')) faults.push(`told by colour alone: ${state.outerHTML}`);
  }

  // A canvas blends any CSS colours. The formula and the ratio are those of WCAG 2, level AA.
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
  const luminance = layers => {
    for (const colour of layers) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const backgrounds = element => element ? [...backgrounds(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  for (const element of document.querySelectorAll('body :not(svg *, .absent)')) {
    const text = [...element.childNodes].filter(node => node.nodeType === Node.TEXT_NODE).map(node => node.data).join('').trim();
    if (!text || !element.checkVisibility()) continue;
    const paper = luminance(backgrounds(element)), ink = luminance([getComputedStyle(element).color]);
    const ratio = Math.max(paper, ink) / Math.min(paper, ink);
    if (ratio < 4.5) faults.push(`a contrast of ${ratio.toFixed(1)}: ${text}`);
    const card = element.closest('.card');
    if (card && !element.closest('.scroll, thead, .node') && element.getBoundingClientRect().right > card.getBoundingClientRect().right) faults.push(`cut off: ${text}`);
  }
  return faults.join('\n');
})()
