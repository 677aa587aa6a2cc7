// The audio graph: blocks are decoded a little ahead, and scheduled end to end.

import { stereoGains } from "./speakers.js";

const SECONDS_AHEAD = 6;
const SECONDS_IN_HAND = 0.5;
const SECONDS_TO_BEGIN = 0.06;
const [LOWEST_RATE, HIGHEST_RATE] = [8000, 192000];

/** The browser resamples a context's output well, and each buffer badly. */
function contextRateFor(sampleRate) {
  let rate = sampleRate;
  while (rate < LOWEST_RATE) rate *= 2;
  while (rate > HIGHEST_RATE) rate /= 2;
  return Math.round(rate);
}

/** The way to the speakers for one sample rate. */
class Output {
  constructor(sampleRate) {
    this.sampleRate = sampleRate;
    const options = { sampleRate: contextRateFor(sampleRate), latencyHint: "playback" };
    this.context = new AudioContext(options);
    this.volume = new GainNode(this.context);
    this.volume.connect(this.context.destination);
    this.input = this.volume;
    // Slowed buffers are interpolated in straight lines, which adds tones above their band.
    for (let stage = 0; stage < 4 && sampleRate < LOWEST_RATE; stage++) {
      const filter = new BiquadFilterNode(this.context, { frequency: 0.48 * sampleRate, Q: -2 });
      filter.connect(this.input);
      this.input = filter;
    }
  }

  /** Starts at `frame` of the context's time, counted at this output's own rate. */
  schedule(file, channels, frame) {
    const { context } = this;
    const buffer = context.createBuffer(2, channels[0].length, context.sampleRate);
    for (const [side, gains] of stereoGains(file).entries()) {
      const mix = buffer.getChannelData(side);
      for (const [channel, gain] of gains.entries()) {
        const samples = channels[channel];
        if (gain) for (let n = 0; n < mix.length; n++) mix[n] += gain * samples[n];
      }
    }
    const playbackRate = this.sampleRate / context.sampleRate;
    const source = new AudioBufferSourceNode(context, { buffer, playbackRate });
    source.connect(this.input);
    // After a wait for the decoder, the sound goes on late rather than with a piece missing.
    const lead = context.baseLatency + SECONDS_TO_BEGIN;
    const earliest = Math.ceil((context.currentTime + lead) * this.sampleRate);
    const start = frame > context.currentTime * this.sampleRate ? frame : earliest;
    source.start(start / this.sampleRate);
    return { source, start, stop: start + buffer.length };
  }
}

/** Plays a list of tracks, each with a `file` from `open` or a `problem`. Fires "change". */
export class Playback extends EventTarget {
  #tracks;
  #output;
  #volume = 1;
  /** What has been scheduled and has not ended. */
  #pieces = [];
  /** The place that holds while no piece does. */
  #resting = { index: 0, frame: 0 };
  /** The present run of sound, with the blocks that it has yet to schedule. Null in a pause. */
  #run = null;
  /** Runs take turns, so that a burst of seeks decodes only for its first and its last. */
  #feeding = Promise.resolve();
  #wake = () => {};

  constructor(tracks) {
    super();
    this.#tracks = tracks;
  }

  get isPlaying() {
    return this.#run !== null;
  }

  /** The track's index, and the seconds into it. */
  get place() {
    let { index, frame } = this.#resting;
    const now = this.#output?.context.currentTime * this.#output?.sampleRate;
    const piece = this.#pieces.findLast(({ start }) => start <= now);
    if (piece)
      [index, frame] = [piece.index, piece.frame + Math.min(now, piece.stop) - piece.start];
    return { index, seconds: frame / (this.#tracks[index]?.file?.sampleRate ?? 1) };
  }

  set volume(gain) {
    this.#volume = gain;
    this.#output?.volume.gain.setTargetAtTime(gain, this.#output.context.currentTime, 0.01);
  }

  /** The nearest track from `index` on, in the direction of `step`, that can be played. */
  playableFrom(index, step = 1) {
    let at = index;
    while (this.#tracks[at]?.problem) at += step;
    return this.#tracks[at] ? at : null;
  }

  play() {
    const { index, seconds } = this.place;
    if (!this.isPlaying) this.go(index, seconds, true);
  }

  pause() {
    const { index, seconds } = this.place;
    this.go(index, seconds, false);
  }

  go(wanted, seconds = 0, playing = this.isPlaying) {
    for (const { source } of this.#pieces.splice(0)) {
      source.onended = null;
      source.stop();
    }
    const index = this.playableFrom(wanted) ?? this.playableFrom(0);
    this.#run = playing && index !== null ? { held: [] } : null;
    if (index !== null) {
      const { sampleRate, frames } = this.#tracks[index].file;
      const frame = index === wanted ? Math.round(seconds * sampleRate) : 0;
      this.#resting = { index, frame: Math.min(Math.max(frame, 0), frames) };
    }
    this.#wake();
    const run = this.#run;
    if (run) {
      // Some browsers start sound only while they handle a click or a key.
      this.#open(this.#tracks[index].file.sampleRate);
      this.#feeding = this.#feeding.then(() => this.#feed(run));
    } else {
      this.#output?.context.suspend();
    }
    this.#announce();
  }

  #announce() {
    this.dispatchEvent(new Event("change"));
  }

  /** Goes by the pieces' ends, since timers are slowed in a tab that is not shown. */
  #pieceEnded() {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  #open(sampleRate) {
    if (this.#output?.sampleRate !== sampleRate) {
      // What the former context has rendered may still be on its way to the speakers.
      const former = this.#output?.context;
      setTimeout(() => former?.close(), 1000);
      this.#output = new Output(sampleRate);
      this.#output.volume.gain.value = this.#volume;
    }
    this.#output.context.resume();
  }

  async #feed(run) {
    let { index, frame } = this.#resting;
    while (this.#run === run) {
      const track = this.#tracks[index];
      try {
        await this.#feedTrack(run, index, frame);
      } catch (error) {
        track.problem = error.message;
        this.dispatchEvent(new CustomEvent("problem", { detail: track }));
      }
      if (this.playableFrom(index + 1) === null) await this.#release(run);
      // Tracks may be added until the last piece has ended.
      while (this.#pieces.length && this.playableFrom(index + 1) === null) await this.#pieceEnded();
      if (this.#run !== run) return;
      [index, frame] = [this.playableFrom(index + 1), 0];
      if (index === null) return this.go(0, 0, false);
    }
  }

  async #feedTrack(run, index, from) {
    const { file } = this.#tracks[index];
    if (this.#output.sampleRate !== file.sampleRate) await this.#release(run);
    while (this.#pieces.length && this.#output.sampleRate !== file.sampleRate)
      await this.#pieceEnded();
    if (this.#run !== run) return;
    this.#open(file.sampleRate);
    let frame = from;
    for await (const channels of file.blocks({ start: from })) {
      if (this.#run !== run) return;
      run.held.push({ file, channels, index, frame });
      frame += channels[0].length;
      // A scrap of sound would run out before the next block was decoded.
      const heldFrames = run.held.reduce((sum, block) => sum + block.channels[0].length, 0);
      if (this.#pieces.length || heldFrames > SECONDS_IN_HAND * file.sampleRate)
        await this.#release(run);
      while (this.#hasEnough()) await this.#pieceEnded();
      if (this.#run !== run) return;
    }
  }

  async #release(run) {
    if (this.#run !== run || !run.held.length) return;
    // The clock stands still as sound is begun: a piece that started late would run into the next.
    if (!this.#pieces.length) await this.#output.context.suspend();
    if (this.#run !== run) return;
    for (const { file, channels, index, frame } of run.held.splice(0)) {
      const piece = this.#output.schedule(file, channels, this.#pieces.at(-1)?.stop ?? 0);
      const reached = { index, frame: frame + channels[0].length };
      this.#pieces.push({ ...piece, index, frame });
      piece.source.onended = () => {
        this.#pieces.shift();
        this.#resting = reached;
        this.#wake();
        this.#announce();
      };
    }
    this.#output.context.resume();
    this.#announce();
  }

  /** Whether enough would be left when the piece that is sounding has ended. */
  #hasEnough() {
    const frames = this.#pieces.at(-1)?.stop - this.#pieces[0]?.stop;
    return frames > SECONDS_AHEAD * this.#output.sampleRate;
  }
}
