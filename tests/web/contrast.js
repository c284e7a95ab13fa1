// The text whose contrast with its background is under WCAG's 4.5 to 1.
() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((byte) => byte / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  return [...document.body.querySelectorAll("*")]
    .filter((each) => [...each.childNodes].some((node) => node.data?.trim()))
    .filter((each) => {
      const style = getComputedStyle(each);
      const ink = each instanceof SVGElement ? style.fill : style.color;
      const ratio = luminance([ink]) / luminance(behind(each));
      return Math.max(ratio, 1 / ratio) < 4.5;
    })
    .map((each) => each.outerHTML.slice(0, 100));
}
