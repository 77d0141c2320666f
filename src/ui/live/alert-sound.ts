const NOTE_SECONDS = 0.14;

let audioContext: AudioContext | undefined;

/** The first call must follow a user gesture, or the autoplay policy mutes it. */
function playNotes(frequencies: number[], type: OscillatorType): void {
  audioContext ??= new AudioContext();
  void audioContext.resume();
  const gainNode = new GainNode(audioContext, { gain: 0.3 });
  gainNode.connect(audioContext.destination);
  for (const [index, frequency] of frequencies.entries()) {
    const oscillator = new OscillatorNode(audioContext, { frequency, type });
    oscillator.connect(gainNode);
    oscillator.start(audioContext.currentTime + index * NOTE_SECONDS);
    oscillator.stop(audioContext.currentTime + (index + 1) * NOTE_SECONDS);
  }
}

/** Two rising notes, for a new object. */
export function playAlertSound(): void {
  playNotes([880, 1175], 'sine');
}

/** Four harsh falling notes, for a dead feed. */
export function playAlarmSound(): void {
  playNotes([660, 440, 660, 330], 'sawtooth');
}
