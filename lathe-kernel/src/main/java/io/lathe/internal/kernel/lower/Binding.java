package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToLongFunction;

/** The values of a schedule's symbols in one call. It turns what is open into what is fixed. */
public final class Binding extends Resizing implements ToLongFunction<String> {
  private final Map<String, Long> symbols;
  private final Map<Buffer, Buffer> temporaries = new ConcurrentHashMap<>();

  public Binding(Map<String, Long> symbols) {
    this.symbols = symbols;
  }

  @Override
  public long applyAsLong(String symbol) {
    return Objects.requireNonNull(symbols.get(symbol), symbol);
  }

  public Set<String> symbols() {
    return symbols.keySet();
  }

  public long value(Size size) {
    return size.evaluate(this);
  }

  public long bytes(Buffer buffer) {
    return value(buffer.size()) * buffer.type().bytes();
  }

  /** Returns the schedule with fixed sizes. It has no wide form. */
  public Schedule schedule(Schedule open) {
    return schedule(open, open.safeguards().withoutWider());
  }

  public Buffer buffer(Buffer open) {
    return switch (open) {
      case Buffer.Edge edge ->
          new Buffer.Edge(edge.name(), edge.isInput(), edge.type(), size(edge.size()));
      case Buffer.Temporary _ when open.size().isFixed() -> open;
      case Buffer.Temporary _ ->
          temporaries.computeIfAbsent(
              open, _ -> new Buffer.Temporary(open.type(), size(open.size())));
      case Buffer.Weight _, Buffer.Counters _, Buffer.Status _, Buffer.Indices _ -> open;
    };
  }

  @Override
  View view(View open, Size reach) {
    Layout layout =
        new Layout(dims(open.dims()), open.layout().steps().stream().map(this::size).toList());
    return new View(buffer(open.buffer()), size(open.start()), layout);
  }

  @Override
  View output(View open, int coupled) {
    return view(open);
  }

  @Override
  View shared(View open) {
    return view(open);
  }

  @Override
  Dims dims(Dims open) {
    return new Dims(open.sizes().stream().map(this::size).toList());
  }

  @Override
  Size size(Size open) {
    return Size.of(value(open));
  }

  @Override
  Operation coupled(Operation resized) {
    return resized;
  }
}
