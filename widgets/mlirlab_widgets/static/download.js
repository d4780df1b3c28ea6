// @ts-check
// Saves a picture as a file: as SVG, or as a PNG that the browser paints from that SVG.
import { make } from "./dom.js";

const SHARPNESS = 2; // pixels of a PNG for each pixel on the screen
const MOST_PIXELS = 16_000_000; // Safari refuses a larger canvas
const LONGEST_SIDE = 16_000;

/**
 * @param {Blob} contents
 * @param {string} name
 */
export function downloadFile(contents, name) {
  make("a", { href: URL.createObjectURL(contents), download: name }).click();
}

/**
 * A PNG has a white ground, since a slide or a viewer may put a dark one behind it.
 * @param {Blob} svg
 * @returns {Promise<Blob>}
 */
async function paintedAsPng(svg) {
  const image = make("img", { src: URL.createObjectURL(svg) });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const { naturalWidth: width, naturalHeight: height } = image;
  const scale = Math.min(SHARPNESS, Math.sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / Math.max(width, height));
  const canvas = new OffscreenCanvas(Math.ceil(width * scale), Math.ceil(height * scale));
  const brush = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  brush.fillStyle = "#fff";
  brush.fillRect(0, 0, canvas.width, canvas.height);
  brush.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

/**
 * The buttons "SVG" and "PNG".
 * @param {() => string | Promise<string>} getSvgText gives a standalone SVG file that has a width and a height
 * @param {string} fileName without its ending
 * @returns {HTMLElement}
 */
export function downloadButtons(getSvgText, fileName) {
  const failure = make("span", { role: "alert" });
  const row = make("span", { className: "downloads" });
  const buttons = ["SVG", "PNG"].map((format) => {
    const onclick = async () => {
      failure.remove();
      try {
        const svg = new Blob([await getSvgText()], { type: "image/svg+xml" });
        downloadFile(format === "PNG" ? await paintedAsPng(svg) : svg, `${fileName}.${format.toLowerCase()}`);
      } catch {
        failure.textContent = `This browser could not make the ${format} file.`;
        row.prepend(failure);
      }
    };
    return make("button", { onclick, title: `Download this picture as ${format}` }, format);
  });
  row.append(...buttons);
  return row;
}
