// The packets of an .rss file, as docs/format.md gives them. Payloads are not looked into.

const MODELS = { 1: [1], 2: [2] };
const PROFILES = ["listen", "snr", "paper"];
const SAMPLE_FORMATS = ["s16", "s24", "s32", "f32", "f64"];
const GRID = 4096;
const MOST_FRAMES = 2 ** 40;

/** `kind` is "format", "damaged", "upgrade" or "unsupported". */
export class RssmpError extends Error {
  constructor(kind, message) {
    super(message);
    this.name = "RssmpError";
    this.kind = kind;
  }
}

export const damaged = (cause) => new RssmpError("damaged", `The file is damaged: ${cause}.`);
const tooNew = (what) =>
  new RssmpError("upgrade", `The file ${what}, which needs a player from a newer rssmp.`);

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let value = byte;
  for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
  return value;
});

function crc(bytes, start = 0) {
  let value = ~start;
  for (let n = 0; n < bytes.length; n++)
    value = CRC_TABLE[(value ^ bytes[n]) & 255] ^ (value >>> 8);
  return ~value >>> 0;
}

class Fields {
  at = 0;

  constructor(bytes) {
    this.bytes = bytes;
  }

  get left() {
    return this.bytes.length - this.at;
  }

  take(size) {
    if (size > this.left) throw damaged("it is cut short");
    this.at += size;
    return this.bytes.subarray(this.at - size, this.at);
  }

  bigNumber() {
    for (let value = 0n, shift = 0n; shift < 64n; shift += 7n) {
      const [byte] = this.take(1);
      value |= BigInt(byte & 127) << shift;
      if (byte > 127) continue;
      if ((shift && !byte) || value >> 64n) break;
      return value;
    }
    throw damaged("a number is not well formed");
  }

  number(most = Infinity, least = 0) {
    const value = Number(this.bigNumber());
    if (value < least || value > most) throw damaged("a number is outside its limits");
    return value;
  }

  word() {
    return this.take(4).reduceRight((value, byte) => value * 256 + byte, 0);
  }

  string() {
    return this.take(this.number());
  }

  text() {
    return new TextDecoder().decode(this.string());
  }

  finish() {
    if (this.left) throw damaged("a packet has bytes after its last field");
  }
}

const isSkippable = (type) => type >= "a" && type <= "z";

function readPacket(file, key) {
  const start = file.at;
  const [first, second, type] = String.fromCharCode(...file.take(3));
  if (first + second !== "RS") throw damaged(`no packet starts at byte ${start}`);
  const body = new Fields(file.take(file.number(2 ** 26)));
  const sum = crc(file.bytes.subarray(start, file.at), type === "S" || isSkippable(type) ? 0 : key);
  if (file.word() !== sum) throw damaged(`the packet at byte ${start} has a wrong checksum`);
  if (!isSkippable(type) && !"SAOE".includes(type)) throw tooNew("has a new type of packet");
  return [type, body];
}

function readHeader(body) {
  const version = body.number(Infinity, 1);
  if (!MODELS[version]) throw tooNew(`is in format ${version}`);
  const model = body.number(Infinity, 1);
  if (!MODELS[version].includes(model)) throw tooNew(`uses model ${model}`);
  const kind = body.number();
  const [profile, sampleFormat] = [kind % 4, SAMPLE_FORMATS[Math.floor(kind / 4)]];
  if (!PROFILES[profile] || !sampleFormat) throw tooNew("has an unknown profile or sample format");
  const format = {
    sampleRate: body.number(768000, 1000),
    channelCount: body.number(64, 1),
    sampleFormat,
    channelMask: body.number(2 ** 32 - 1),
  };
  const seed = body.bigNumber();
  const hasSeveral = body.left > 0;
  if (hasSeveral) body.word();
  body.finish();
  if (PROFILES[profile] === "paper") {
    const advice = "Play it with the rssmp command, or encode it in another profile.";
    throw new RssmpError("unsupported", `The paper profile does not play in a browser. ${advice}`);
  }
  const overlap = hasSeveral ? Math.floor(format.sampleRate / 100) : 0;
  return { version, profile, format, seed, overlap, key: crc(body.bytes) };
}

function readTags(body) {
  const [tagCount, pictureCount] = [body.number(65535), body.number(255)];
  const tags = Object.create(null);
  for (let n = 0; n < tagCount; n++) {
    const key = body.text().toUpperCase();
    tags[key] ??= [];
    tags[key].push(body.text());
  }
  const pictures = Array.from({ length: pictureCount }, () => ({
    type: body.number(255),
    mime: body.text(),
    description: body.text(),
    data: body.string(),
  }));
  body.finish();
  return { tags, pictures };
}

function readChunks(body) {
  const chunks = [];
  while (body.left && chunks.length < 65535)
    chunks.push({ kind: body.text(), name: body.text(), data: body.string() });
  body.finish();
  return { chunks };
}

const NOTE_READERS = { t: readTags, c: readChunks };

function readSegment(body, { overlap, format }) {
  const [number, start] = overlap ? [body.number(), GRID * body.number()] : [0, 0];
  const frames = body.number(Math.min(2 ** 20, 2 ** 22 / format.channelCount), 2 * overlap);
  body.number(2 ** 32);
  if (body.left && !frames) throw damaged("a segment without frames has a payload");
  return { number, start, frames, payload: body.take(body.left) };
}

function readStream(file, formerKey) {
  const [opening, headerBody] = readPacket(file, formerKey);
  if (opening !== "S") throw damaged("a packet comes without a header");
  const header = readHeader(headerBody);
  const stream = { header, segments: [], frames: 0, notes: {} };
  const { segments, notes } = stream;
  for (let digest = 0; ;) {
    const [type, body] = readPacket(file, header.key);
    if (type === "S") {
      if (readHeader(body).key !== header.key || !header.overlap)
        throw damaged("another stream begins before this one has ended");
    } else if (type in NOTE_READERS) {
      if (notes[type] || segments.length) throw damaged("its tags are out of place");
      notes[type] = NOTE_READERS[type](body);
    } else if (type === (header.overlap ? "A" : "O")) {
      const segment = readSegment(body, header);
      const due = Math.max(stream.frames - header.overlap, 0);
      if (segment.number !== segments.length || segment.start !== due)
        throw damaged(`segment ${segments.length} is missing or out of place`);
      segments.push(segment);
      stream.frames = segment.start + segment.frames;
      if (type === "O") return stream;
      digest = crc(segment.payload, digest);
    } else if (type === "E" && segments.length) {
      if (body.number(MOST_FRAMES) !== stream.frames || body.word() !== digest)
        throw damaged("a segment is missing, or belongs to another file");
      body.finish();
      return stream;
    } else if (!isSkippable(type)) {
      throw damaged("a packet does not suit its header");
    }
  }
}

/** Checks every checksum. Each segment gets its stream's header, and its place `at` in the file. */
export function readContainer(bytes) {
  if (!bytes.length) throw new RssmpError("format", "The file is empty.");
  if (String.fromCharCode(...bytes.subarray(0, 3)) !== "RSS")
    throw new RssmpError("damaged", "This is not an .rss audio file, or its start is damaged.");
  const file = new Fields(bytes);
  const first = readStream(file, 0);
  const { format } = first.header;
  const segments = [];
  let frames = 0;
  for (let stream = first; stream; stream = file.left && readStream(file, stream.header.key)) {
    const { header } = stream;
    if (JSON.stringify(header.format) !== JSON.stringify(format))
      throw new RssmpError("format", "The file joins streams whose rates or channels differ.");
    for (const segment of stream.segments) {
      const isLast = segment === stream.segments.at(-1);
      segments.push({ ...segment, header, at: frames + segment.start, isLast });
    }
    frames += stream.frames;
  }
  const noNotes = { tags: Object.create(null), pictures: [], chunks: [] };
  return { format, frames, segments, ...noNotes, ...first.notes.t, ...first.notes.c };
}
