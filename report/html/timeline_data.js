// Unpacks what timeline_data.cc packed. Times are in picoseconds.

async function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

class Numbers {
  constructor(bytes) {
    this.bytes = bytes;
    this.place = 0;
  }

  get isDone() {
    return this.place === this.bytes.length;
  }

  nextByte() {
    this.place += 1;
    return this.bytes[this.place - 1];
  }

  next() {
    let byte = this.nextByte();
    const sign = byte & 1 ? -1 : 1;
    let size = (byte & 0x7f) >> 1;
    for (let scale = 64; byte & 0x80; scale *= 128) {
      byte = this.nextByte();
      size += (byte & 0x7f) * scale;
    }
    return sign * size;
  }

  samples() {
    const count = this.next();
    const [times, values] = [new Float64Array(count), new Float64Array(count)];
    for (let i = 0, time = 0, value = 0; i < count; ++i) {
      time += this.next();
      times[i] = time;
      value += this.next();
      values[i] = value;
    }
    return { times, values };
  }

  track(name) {
    const count = this.next();
    const [starts, flows, ends] = [0, 1, 2].map(() => new Float64Array(count));
    const [labels, instances, critical] = [new Int32Array(count), new Int32Array(count), new Uint8Array(count)];
    for (let i = 0, time = 0, instance = -1; i < count; ++i) {
      time += this.next();
      starts[i] = time;
      time += this.next();
      flows[i] = time;
      time += this.next();
      ends[i] = time;
      const label = this.next();
      labels[i] = label >> 1;
      critical[i] = label & 1;
      instance += this.next();
      instances[i] = instance;
    }
    return { name, count, starts, flows, ends, labels, instances, critical };
  }
}

async function readTimeline(packed) {
  const read = async (base64) => new Numbers(await inflate(base64));
  const labels = JSON.parse(new TextDecoder().decode(await inflate(packed.labels))).map(
    ([name, activity, bytes, operation, tier, group]) => ({ name, activity, bytes, operation, tier, group }),
  );
  const classes = [];
  for (const { name, first, tracks, numbers } of packed.classes) {
    const source = await read(numbers);
    classes.push({ name, first, tracks: tracks.map((track) => source.track(track)), memory: source.samples() });
  }
  const messages = [];
  for (let source = await read(packed.messages), send = 0; !source.isDone; ) {
    const from = classes[source.next()].tracks[source.next()];
    send += source.next();
    const to = classes[source.next()].tracks[source.next()];
    messages.push({ from, to, start: from.flows[send], end: from.ends[send] });
  }
  const tiers = [];
  for (const { name, numbers } of packed.tiers) tiers.push({ name, ...(await read(numbers)).samples() });
  // Of a sample, the class with the most time on the critical path starts with its streams shown.
  classes[0].isOpen = classes.length < packed.kinds_of_rank;
  classes.sort((a, b) => a.first - b.first);
  for (const ranks of classes) ranks.tracks = ranks.tracks.filter((track) => track.count > 0);
  return { end: packed.end, capacity: packed.capacity, labels, classes, messages, tiers };
}
