// The WebSocket to the server. See server.py for its messages.

/** The server refused a request. The message is meant for the user. */
export class Refusal extends Error {}

export class Connection {
  isOpen = true;
  onFarewell = () => {};
  onLost = () => {};
  #socket = new WebSocket(`ws://${location.host}/socket`);
  #opened = new Promise((resolve) => this.#socket.addEventListener("open", resolve));
  #waiting = new Map();
  #nextId = 0;

  constructor() {
    this.#socket.addEventListener("message", (event) => this.#receive(JSON.parse(event.data)));
    this.#socket.addEventListener("close", () => {
      if (!this.isOpen) return;
      this.isOpen = false;
      this.onLost();
    });
  }

  /** Resolves to the answer, or rejects with a Refusal. Once the server has gone it does neither. */
  async ask(name, parameters = {}) {
    await this.#opened;
    return new Promise((resolve, reject) => {
      if (!this.isOpen) return;
      const id = this.#nextId++;
      this.#waiting.set(id, { resolve, reject });
      this.#socket.send(JSON.stringify({ id, name, arguments: parameters }));
    });
  }

  #receive(message) {
    if ("farewell" in message) {
      this.isOpen = false;
      this.onFarewell(message.farewell);
      return;
    }
    const { resolve, reject } = this.#waiting.get(message.id);
    this.#waiting.delete(message.id);
    if ("error" in message) reject(new Refusal(message.error));
    else resolve(message.answer);
  }
}

/** An array that the server sent as Base64. */
export function unpack(text, Type = Float32Array) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Type(bytes.buffer);
}
