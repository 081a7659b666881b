package io.lathe.internal.markup;

import com.samskivert.mustache.Escapers;
import com.samskivert.mustache.Mustache;
import io.lathe.internal.kernel.template.Resources;
import io.lathe.internal.text.Table;
import java.io.StringReader;

/** Fills the Mustache templates of pages and figures. */
public final class Markup {
  private Markup() {}

  /**
   * Fills a template that lies beside a class. Text comes out printable, and escaped for HTML and
   * XML alike.
   */
  public static String fill(Class<?> owner, String template, Object contents) {
    return Mustache.compiler()
        .withEscaper(
            text -> Escapers.HTML.escape(Table.oneLine(text).replaceAll("[\\ufffe\\uffff]", "?")))
        .withLoader(name -> new StringReader(Resources.text(owner, name)))
        .compile(Resources.text(owner, template))
        .execute(contents);
  }
}
