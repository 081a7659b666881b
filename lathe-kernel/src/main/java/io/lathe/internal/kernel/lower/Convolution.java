package io.lathe.internal.kernel.lower;

import io.lathe.tensor.Shape;

/** Slides a filter over images whose channels are their last axis. */
public record Convolution(
    Formula input,
    Shape inputShape,
    View filter,
    long groups,
    Geometry geometry,
    ElementType storage,
    Formula epilogue,
    View output)
    implements Contraction {

  @Override
  public Operation sliced(BatchSlice slice) {
    return new Convolution(
        slice.formula(input),
        slice.shape(inputShape),
        slice.shared(filter),
        groups,
        slice.geometry(geometry),
        storage,
        slice.formula(epilogue),
        slice.output(output, 1));
  }

  static Operation lower(Site site) {
    View weights = site.operand(1);
    Geometry geometry = Geometry.of(site, Geometry.spatial(weights.shape()));
    Shape filterShape =
        Shape.of(
            weights.shape().dim(0),
            geometry.height().kernel(),
            geometry.width().kernel(),
            weights.shape().dim(1));
    return new Convolution(
        site.input().mapViews(Site::channelsLast),
        channelsLast(site.inShape),
        Site.channelsLast(weights).reshape(filterShape).orElseThrow(),
        site.node.intAttribute("group", 1),
        geometry,
        site.storage,
        biasedEpilogue(site),
        site.imageOutput());
  }

  static Shape channelsLast(Shape shape) {
    return Layout.rowMajor(shape).permute(Layout.axisLast(shape.rank(), 1)).shape();
  }

  /** Returns a convolution's epilogue, which begins with its bias. */
  static Formula biasedEpilogue(Site site) {
    FormulaBuilder epilogue = site.epilogue;
    int own = epilogue.result();
    if (site.node.hasInput(2)) {
      own = epilogue.apply("add", own, epilogue.perChannel(site.operand(2)));
    }
    return site.finish(own, Site::channelsLast);
  }
}
