// A DLRM's shard map: a column for each rank, with its shards stacked by kind, and bars for its loads.

const SHARD_KINDS = ["data_parallel", "row_wise", "table_row_wise", "grid", "column_wise", "table_wise"];
const SHARD_COLOURS = [7, 2, 6, 3, 1, 0].map((index) => SERIES_COLOURS[index]);
const LOAD_NAMES = {
  hbm_bytes: "device memory",
  host_bytes: "host memory",
  pool_bytes: "pooled memory",
  ssd_bytes: "SSD",
  lookups: "lookups",
  sent_bytes: "bytes sent",
};
const loadText = (key, value) => (key.endsWith("_bytes") ? sizeText(value) : countText(value));

class ShardMap {
  constructor(canvas, { plan, loads }) {
    Object.assign(this, { canvas, plan, loads, size: plan.accelerators / plan.replicas, left: 150 });
    // Tables that every rank has a part of, and the others by their place in a replica group.
    this.everywhere = plan.tables.filter(({ ranks, hosts }) => !ranks && !hosts);
    this.placed = Array.from({ length: this.size }, () => []);
    const ofHost = (host) => Array.from({ length: plan.ranks_per_host }, (_, i) => host * plan.ranks_per_host + i);
    for (const table of plan.tables) {
      for (const place of table.ranks ?? table.hosts?.flatMap(ofHost) ?? []) this.placed[place].push(table);
    }
    const tally = (tables) => SHARD_KINDS.map((kind) => tables.filter((table) => table.kind === kind).length);
    // Those of every rank would dwarf the rest, so they are drawn only if there is nothing else.
    const isUniform = this.everywhere.length === plan.tables.length;
    const shared = tally(this.everywhere);
    this.counts = this.placed.map((tables) => (isUniform ? shared : tally(tables)));
    tally(plan.tables).forEach((count, kind) => {
      const isDrawn = isUniform || count > shared[kind];
      const tables = `${count.toLocaleString("en")} ${count === 1 ? "table" : "tables"}`;
      const text = `${SHARD_KINDS[kind]}: ${tables}${shared[kind] === count ? ", on every rank" : ""}`;
      const style = isDrawn ? `background:${SHARD_COLOURS[kind]}` : "display:none";
      if (count > 0) byId("shard-keys").append(keyNode(text, { style }));
    });
    keepDrawn(() => this.draw());
    canvas.onpointermove = (event) => showTip(event, this.describe(event));
    canvas.onpointerleave = (event) => showTip(event);
  }

  placeOf(rank) {
    return this.plan.replica_placement === "apart" ? rank % this.size : Math.floor(rank / this.plan.replicas);
  }

  draw() {
    const loads = Object.entries(this.loads);
    const [top, height, rowHeight] = [20, 130, 34];
    const pen = blankCanvas(this.canvas, top + height + loads.length * (rowHeight + 10) + 2);
    const [ink, soft, paper] = ["ink", "soft", "card"].map(colourOf);
    const ranks = this.plan.accelerators;
    const pitch = (this.canvas.clientWidth - this.left) / ranks;
    this.pitch = pitch;
    const edge = (rank) => Math.round(this.left + rank * pitch);
    // Ranks that share a pixel are drawn over each other, so the largest shows.
    const column = (rank, bottom, size) =>
      pen.fillRect(edge(rank), bottom - size, Math.max(edge(rank + 1) - edge(rank) - (pitch >= 4 ? 1 : 0), 1), size);
    const title = (name, note, y) => {
      write(pen, name, 0, y + 8, ink);
      write(pen, note, 0, y + 23, soft);
    };
    const stride = 2 ** Math.max(0, Math.ceil(Math.log2(70 / pitch)));
    for (let rank = 0; rank < ranks; rank += stride) write(pen, `${rank ? "" : "rank "}${rank}`, edge(rank), 8, soft);

    const most = this.counts.reduce((peak, counts) => Math.max(peak, counts.reduce((a, b) => a + b)), 1);
    const unit = height / most;
    title("shards", `up to ${most.toLocaleString("en")}`, top);
    for (let rank = 0; rank < ranks; ++rank) {
      let bottom = top + height;
      this.counts[this.placeOf(rank)].forEach((count, kind) => {
        pen.fillStyle = SHARD_COLOURS[kind];
        if (count > 0) column(rank, bottom, count * unit);
        bottom -= count * unit;
      });
    }
    pen.fillStyle = paper;
    for (let i = 1; unit >= 4 && i < most; ++i) pen.fillRect(this.left, Math.round(top + i * unit), ranks * pitch, 1);

    loads.forEach(([key, values], row) => {
      const bottom = top + height + (row + 1) * (rowHeight + 10);
      const peak = values.reduce((a, b) => Math.max(a, b));
      title(LOAD_NAMES[key] ?? key, `up to ${loadText(key, peak)}`, bottom - rowHeight);
      pen.fillStyle = colourOf("idle");
      values.forEach((value, rank) => column(rank, bottom, (rowHeight * value) / (peak || 1)));
    });
  }

  describe({ offsetX }) {
    const rank = Math.floor((offsetX - this.left) / this.pitch);
    if (rank < 0 || rank >= this.plan.accelerators) return undefined;
    const tables = [...this.placed[this.placeOf(rank)], ...this.everywhere];
    return [
      `rank ${rank}`,
      Object.entries(this.loads).map(([key, values]) => `${LOAD_NAMES[key] ?? key} ${loadText(key, values[rank])}`).join(" · "),
      ...tables.slice(0, 12).map(({ name, kind, storage }) => `${name}: ${kind}${storage ? `, in ${storage}` : ""}`),
      tables.length > 12 && `and ${tables.length - 12} more`,
    ];
  }
}

if (byId("shards")) new ShardMap(byId("shards"), JSON.parse(byId("shard-data").textContent));
