package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.tensor.Shape;

/** Slides a filter over images whose channels are their last axis. */
public record Convolution(
    Formula input,
    Dims inputShape,
    View filter,
    long groups,
    Geometry geometry,
    ElementType storage,
    Formula epilogue,
    View output)
    implements Contraction {

  @Override
  public Operation resized(Resizing to) {
    return new Convolution(
        to.formula(input),
        to.dims(inputShape),
        to.shared(filter),
        groups,
        to.geometry(geometry),
        storage,
        to.formula(epilogue),
        to.output(output, 1));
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
        Site.channelsLast(weights).reshape(Dims.of(filterShape)).orElseThrow(),
        site.node.intAttribute("group", 1),
        geometry,
        site.storage,
        biasedEpilogue(site),
        site.imageOutput());
  }

  static Dims channelsLast(Dims shape) {
    return shape.permute(Layout.axisLast(shape.rank(), 1));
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
