// Runs before a page's own script, and keeps what reaches the speakers and the media keys.

const RECORDER = `registerProcessor("recorder", class extends AudioWorkletProcessor {
  process([sides]) {
    if (sides.length) this.port.postMessage(sides);
    return true;
  }
})`;

window.heard = [];
window.rates = [];
window.AudioContext = class extends AudioContext {
  constructor(options) {
    super(options);
    window.rates.push(this.sampleRate);
    super.suspend();
    this.tap = new GainNode(this);
    const url = `data:text/javascript,${encodeURIComponent(RECORDER)}`;
    this.ready = this.audioWorklet.addModule(url).then(() => {
      const recorder = new AudioWorkletNode(this, "recorder", { channelCountMode: "explicit" });
      recorder.port.onmessage = ({ data }) => window.heard.push(data);
      this.tap.connect(recorder).connect(super.destination);
    });
  }

  get destination() {
    return this.tap;
  }

  resume() {
    return this.ready.then(() => super.resume());
  }

  suspend() {
    return this.ready.then(() => super.suspend());
  }
};

window.mediaKeys = {};
const { setActionHandler } = MediaSession.prototype;
MediaSession.prototype.setActionHandler = function (action, handler) {
  window.mediaKeys[action] = handler;
  setActionHandler.call(this, action, handler);
};

window.framesScheduled = 0;
window.stallSeconds = 0;
const { start } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function (when) {
  window.framesScheduled += this.buffer.length;
  const until = performance.now() + 1000 * window.stallSeconds;
  window.stallSeconds = 0;
  while (performance.now() < until);
  start.call(this, when);
};
