// An audio worklet that hands over the microphone as 16-bit PCM, about 10 ms at a time.

class Capture extends AudioWorkletProcessor {
  chunk = new Int16Array(Math.round(sampleRate / 100));
  filled = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.chunk[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
      if (this.filled === this.chunk.length) {
        this.port.postMessage(this.chunk);
        this.filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", Capture);
