// Makes pictures fit a request, whose 4 MiB hold their base64.

const TAKEN_AS_IS = /^image\/(png|jpeg|gif|webp)$/;
const AS_IS_MAX_BYTES = 1024 * 1024;
const SIDE_MAX_PX = 2000;
const IMAGES_MAX = 10;
const TOTAL_MAX_CHARACTERS = 3.4 * 1024 * 1024;

function dataUrl(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

async function encode(file: File): Promise<string> {
  const image = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not an image that this browser can read.`);
  });
  const scale = Math.min(1, SIDE_MAX_PX / Math.max(image.width, image.height));
  if (scale === 1 && file.size <= AS_IS_MAX_BYTES && TAKEN_AS_IS.test(file.type)) {
    return dataUrl(file);
  }
  const canvas = new OffscreenCanvas(
    Math.ceil(image.width * scale),
    Math.ceil(image.height * scale),
  );
  const surface = canvas.getContext("2d");
  if (surface) {
    surface.fillStyle = "white"; // JPEG has no transparency
    surface.fillRect(0, 0, canvas.width, canvas.height);
    surface.drawImage(image, 0, 0, canvas.width, canvas.height);
  }
  return dataUrl(await canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 }));
}

/** `attached` and `files` together, as data: URLs. */
export async function attach(attached: string[], files: File[]): Promise<string[]> {
  if (attached.length + files.length > IMAGES_MAX) {
    throw new Error(`A message may have ${IMAGES_MAX} images.`);
  }
  const all = [...new Set([...attached, ...(await Promise.all(files.map(encode)))])];
  if (all.join("").length > TOTAL_MAX_CHARACTERS) {
    throw new Error("Those images are too large for one message.");
  }
  return all;
}
