package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.lower.Checks;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.LaunchList;
import io.lathe.internal.size.Dims;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A convolution's operands as a library takes them, with our own kernels before and after the call
 * for whatever the library cannot do.
 */
final class Staged {
  final Contraction conv;

  /** Whether images are dense and channels-first; otherwise they are channels-last with a pitch. */
  final boolean planar;

  final View input;
  final View filter;
  final StandardEpilogue epilogue;
  final View output;

  private final LaunchList before = new LaunchList(Families::copy);
  private final List<Launch> after = new ArrayList<>();
  private final int[] order;

  /** With {@code fused} the library applies that epilogue; without, a kernel of ours follows. */
  Staged(Contraction conv, boolean allowPlanar, Optional<StandardEpilogue> fused) {
    this.conv = conv;
    int rank = conv.output().dims().rank();
    int[] channelsFirst =
        IntStream.range(0, rank).map(a -> a == 0 ? 0 : a == 1 ? rank - 1 : a - 1).toArray();
    this.planar =
        allowPlanar
            && conv.output().rowPitch().isEmpty()
            && conv.output().permute(channelsFirst).layout().isRowMajor();
    this.order = planar ? channelsFirst : IntStream.range(0, rank).toArray();
    ElementType type = conv.storage().inMemory();
    this.input = image(conv.input(), conv.inputShape());
    this.filter = before.dense(planar ? conv.filter().permute(0, 3, 1, 2) : conv.filter(), type);
    StandardEpilogue wanted = fused.orElse(StandardEpilogue.NONE);
    this.epilogue =
        new StandardEpilogue(
            wanted.bias().map(bias -> before.dense(bias, type)),
            wanted.residual().map(view -> image(Formula.of(view), view.dims())),
            wanted.activation());

    scanWhatTheActivationWouldHide(wanted);
    View target = conv.output().permute(order);
    if (fused.isPresent() && target.type() == type && isAcceptable(target)) {
      this.output = target;
    } else {
      this.output = View.temporary(type, target.dims());
      Formula rest =
          fused.isPresent() ? Formula.RESULT : conv.epilogue().mapViews(v -> v.permute(order));
      after.add(Families.copy(reading(output, rest), target));
    }
  }

  /**
   * Returns what a recorded time depends on: the library's version, and whether scans are added.
   */
  static String revision(String version, Contraction conv, Optional<StandardEpilogue> fused) {
    boolean activates = fused.filter(StandardEpilogue::activates).isPresent();
    return version + (activates && conv.epilogue().checks().coversAny() ? " scanned" : "");
  }

  /** A library's activation turns an infinity, and perhaps a NaN, into an ordinary number. */
  private void scanWhatTheActivationWouldHide(StandardEpilogue wanted) {
    if (!wanted.activates()) {
      return;
    }
    if (isChecked(new Formula.Result())) {
      Stream.of(input, filter).map(Formula::of).forEach(before::scan);
    }
    if (wanted.residual().filter(view -> isChecked(new Formula.Load(view))).isPresent()) {
      before.scan(Formula.of(epilogue.residual().orElseThrow()));
    }
  }

  private boolean isChecked(Formula.Term term) {
    return conv.epilogue().checks().covers(conv.epilogue().terms().indexOf(term));
  }

  /** Returns an epilogue over what the library wrote, where a sum that is too large overflows. */
  private Formula reading(View written, Formula rest) {
    Formula formula = rest.replace(new Formula.Result(), new Formula.Load(written));
    if (!conv.epilogue().checks().coversAny()) {
      return formula;
    }
    int result = rest.terms().indexOf(new Formula.Result());
    return formula.with(rest.checks().and(Checks.of(result, written.type())));
  }

  /**
   * Returns the call's operands: input, filter, output, then the bias and residual if it has them.
   */
  List<View> operands() {
    List<View> operands = new ArrayList<>(List.of(input, filter, output));
    epilogue.bias().ifPresent(operands::add);
    epilogue.residual().ifPresent(operands::add);
    return operands;
  }

  /** Returns the call's operands, followed by its workspace. */
  List<View> operands(long workspaceBytes) {
    List<View> operands = operands();
    operands.add(View.temporary(ElementType.U8, Shape.of(workspaceBytes)));
    return operands;
  }

  /**
   * Whether a library that was asked for proposals only has none, and is otherwise in order. Some
   * fusions need a newer GPU or driver, but if a bare operation does, so do all.
   */
  static boolean isOnlyDeclined(CudaException e, boolean fused) {
    return e.isDeclined() || (fused && e.kind() == CudaException.Kind.MISMATCH);
  }

  List<Launch> around(LibraryCall call) {
    List<Launch> launches = new ArrayList<>(before.launches());
    launches.add(call);
    launches.addAll(after);
    return launches;
  }

  private View image(Formula value, Dims shape) {
    return before.stage(
        value.mapViews(view -> view.permute(order)),
        shape.permute(order),
        conv.storage().inMemory(),
        this::isAcceptable);
  }

  private boolean isAcceptable(View view) {
    boolean pitched =
        !planar
            && view.rowPitch().isPresent()
            && view.rowAlignment() * view.type().bytes() == View.VECTOR_BYTES;
    return !view.isEdge() && view.startsAligned() && (pitched || view.layout().isRowMajor());
  }
}
