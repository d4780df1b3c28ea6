// Heat maps: shades of one grey, so that colour is left for the marks on top.

function elementIndex(row, column, shape) {
  const index = [column];
  for (const size of shape.slice(0, -1).reverse()) {
    index.unshift(row % size);
    row = Math.floor(row / size);
  }
  return index;
}

export function paintHeat(heat) {
  const canvas = heat.querySelector("canvas");
  const words = heat.dataset.values.split(" ");
  const [low, high] = heat.dataset.scale.split(" ").map(Number);
  const image = new ImageData(canvas.width, canvas.height);
  words.forEach((word, position) => {
    const share = high > low ? Math.min(1, Math.max(0, (Number(word) - low) / (high - low))) : 0.3;
    image.data.set([112, 124, 148, Number.isFinite(Number(word)) ? 30 + 215 * share : 0], position * 4);
  });
  canvas.getContext("2d").putImageData(image, 0, 0);

  const output = heat.parentElement.querySelector("output");
  heat.onpointermove = (event) => {
    const box = canvas.getBoundingClientRect();
    const within = (share, size) => Math.max(0, Math.min(size - 1, Math.floor(share * size)));
    const column = within((event.clientX - box.left) / box.width, canvas.width);
    const row = within((event.clientY - box.top) / box.height, canvas.height);
    const index = elementIndex(row, column, heat.dataset.shape.split(" ").map(Number));
    output.textContent = `[${index.join(", ")}] = ${words[row * canvas.width + column]}`;
  };
  heat.onpointerleave = () => (output.textContent = "");
}
