// Return one message per layout defect of the open page: overflow, and tiny, clipped or overlapping labels.
() => {
  for (const details of document.querySelectorAll("details")) details.open = true;
  const defects = [], page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) defects.push("the page scrolls horizontally");
  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect();
    const labels = [...svg.querySelectorAll("text")].filter(text => text.textContent.trim());
    const boxes = labels.map(text => text.getBoundingClientRect());
    labels.forEach((text, i) => {
      const a = boxes[i], name = text.textContent, { a: cos, b: sin } = text.getScreenCTM();
      const size = parseFloat(getComputedStyle(text).fontSize) * Math.hypot(cos, sin);
      if (size < 8) defects.push(`${name} is too small`);
      const tolerance = size / 3; // a font's box is taller than its letters
      const overflows = [frame.left - a.left, a.right - frame.right, frame.top - a.top, a.bottom - frame.bottom];
      if (Math.max(...overflows) > tolerance) defects.push(`${name} is clipped`);
      boxes.slice(0, i).forEach((b, j) => {
        const overlapWidth = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const overlapHeight = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (overlapWidth > 1 && overlapHeight > tolerance) defects.push(`${name} overlaps ${labels[j].textContent}`);
      });
    });
  }
  return defects;
}
