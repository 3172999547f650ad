"use strict";

// The two passes over a junction tree, in logarithms. A bucket sums out one variable; its table is the product of
// its operands, which are the network's tables and its children's messages. Children come before their parents.
class JunctionTree {
  constructor(data, sizes) {
    Object.assign(this, data, { sizes, logs: Float64Array.from(data.values, Math.log) });
  }

  // Calls `visit` for each row of a bucket that can happen. `products` has the row divided by its
  // largest entry, `top` that entry's logarithm, and `starts` the row's place in each operand.
  forRows(bucket, operands, weights, messages, visit) {
    const width = weights.length, products = new Float64Array(width), starts = new Int32Array(operands.length);
    for (let chunk = 0; chunk < bucket.n_chunks; chunk++) {
      for (let row = 0; row < bucket.n_rows; row++) {
        products.set(weights);
        for (let at = 0; at < operands.length; at++) {
          const operand = operands[at], values = operand.source < 0 ? this.logs : messages;
          starts[at] = operand.start + this.maps[operand.map + row] + this.maps[operand.map + bucket.n_rows + chunk];
          for (let state = 0; state < width; state++) products[state] += values[starts[at] + state];
        }
        let top = -Infinity, sum = 0;
        for (let state = 0; state < width; state++) top = Math.max(top, products[state]);
        if (top === -Infinity) continue;
        for (let state = 0; state < width; state++) sum += products[state] = Math.exp(products[state] - top);
        visit({ place: bucket.message + chunk * bucket.n_rows + row, products, sum, top, starts });
      }
    }
  }

  // Returns every variable's marginal, or null if the evidence is impossible. `likelihoods` maps a variable to a
  // weight for each state. The variables in `cut` are set by force, so their own tables are left out.
  beliefs(likelihoods, cut) {
    const messages = new Float64Array(this.n_rows).fill(-Infinity), posterior = new Float64Array(this.n_rows);
    const marginals = this.sizes.map((size) => new Array(size).fill(size === 1 ? 1 : 0));
    const steps = this.buckets.map((bucket) => ({
      bucket,
      operands: this.operands.slice(bucket.operand, bucket.end_operand).filter(({ factor }) => !cut.has(factor)),
      weights: likelihoods.get(bucket.variable)?.map(Math.log) ?? new Array(this.sizes[bucket.variable]).fill(0),
    }));
    for (const { bucket, operands, weights } of steps) {
      this.forRows(bucket, operands, weights, messages, ({ place, sum, top }) => (messages[place] = top + Math.log(sum)));
      if (bucket.parent >= 0) continue;
      if (messages[bucket.message] === -Infinity) return null;
      posterior[bucket.message] = 1;
    }
    for (const { bucket, operands, weights } of steps.reverse()) {
      const marginal = marginals[bucket.variable];
      this.forRows(bucket, operands, weights, messages, ({ place, products, sum, starts }) => {
        for (let state = 0; state < products.length; state++) {
          const share = (posterior[place] * products[state]) / sum;
          marginal[state] += share;
          for (let at = 0; at < operands.length; at++) if (operands[at].source >= 0) posterior[starts[at] + state] += share;
        }
      });
    }
    return marginals;
  }
}
