package io.lathe.internal.decompose;

import static io.lathe.internal.decompose.Body.fixed;
import static io.lathe.internal.decompose.Body.require;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;

/**
 * Queries, keys and values, each as batch, heads, tokens and width, and the steps that every kind
 * of attention is made of. They are spelled so that the recognizers fuse them.
 */
record Heads(BodyValue query, BodyValue key, BodyValue value) {
  /** Reads {@code [B,S,H·D]} as {@code [B,H,S,D]}, and leaves four axes as they are. */
  static BodyValue split(BodyValue tokens, long heads) {
    if (tokens.rank() == 4) {
      return tokens;
    }
    require(heads > 0);
    Size width = tokens.ofRank(3).dim(2).floorDiv(heads);
    return tokens.reshape(tokens.dim(0), tokens.dim(1), Size.of(heads), width).swap(1, 2);
  }

  static BodyValue join(BodyValue heads) {
    return heads.swap(1, 2).reshape(heads.dim(0), heads.dim(2), heads.dim(1).times(heads.dim(3)));
  }

  /** Returns the position of each key, along the last axis of the scores. */
  BodyValue keyPositions() {
    return key.body().range(key.dim(2), 0);
  }

  /** Returns the position of each query, given that of the first. */
  BodyValue queryPositions(BodyValue first) {
    return query.body().range(query.dim(2), 1).plus(first);
  }

  /** Returns whether a key comes after a query. */
  BodyValue isLater(BodyValue firstQuery) {
    return queryPositions(firstQuery).less(keyPositions());
  }

  /** Returns these with earlier keys and values in front. */
  Heads after(BodyValue keys, BodyValue values) {
    Body b = query.body();
    return new Heads(query, b.concat(2, keys, key), b.concat(2, values, value));
  }

  /** Returns the products of queries and keys, with the node's scale. */
  BodyValue scores() {
    float given = query.body().number("scale", 0);
    double scale = given != 0 ? given : 1 / Math.sqrt((double) fixed(query.dim(3)));
    return query.matMul(repeated(key).swap(2, 3)).times(scale);
  }

  static BodyValue capped(BodyValue scores) {
    float cap = scores.body().number("softcap", 0);
    return cap > 0 ? scores.over(cap).apply("Tanh").times(cap) : scores;
  }

  /** Adds a term that must not have more elements than the scores. */
  static BodyValue biased(BodyValue scores, BodyValue bias) {
    BodyValue sum = scores.plus(bias);
    require(sum.dims().equals(scores.dims()));
    return sum;
  }

  static BodyValue hiding(BodyValue scores, BodyValue hidden) {
    return biased(scores, scores.literal(0).filled(hidden, Double.NEGATIVE_INFINITY));
  }

  BodyValue mix(BodyValue weights) {
    return weights.matMul(repeated(value));
  }

  /** Repeats each head for the query heads that share it. */
  private BodyValue repeated(BodyValue shared) {
    require(!shared.dim(1).is(0));
    shared.body().requireEqual(shared.dim(0), query.dim(0));
    Size group = query.dim(1).floorDiv(shared.dim(1));
    Dims all = shared.dims().with(1, query.dim(1));
    if (group.is(1)) {
      return shared.reshape(all);
    }
    BodyValue apart = shared.unsqueeze(2);
    return apart.expand(apart.dims().with(2, group)).reshape(all);
  }
}
