package io.lathe.internal.kernel.device;

import io.lathe.internal.kernel.template.Template;
import io.lathe.model.Model;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * All that a plan of kernels keeps in a bundle.
 *
 * @param index what the device has chosen, and for which machine
 * @param templates the user's that are among the choices
 * @param code compiled, by its key
 */
public record SavedPlan<I>(
    PlanFormat<I> format,
    Model model,
    I index,
    List<Template> templates,
    Map<String, byte[]> code) {
  public void write(Path folder) throws IOException {
    format.write(this, folder);
  }
}
