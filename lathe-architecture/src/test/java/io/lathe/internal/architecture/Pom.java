package io.lathe.internal.architecture;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import javax.xml.xpath.XPathConstants;
import javax.xml.xpath.XPathExpressionException;
import javax.xml.xpath.XPathFactory;
import org.w3c.dom.NodeList;
import org.xml.sax.InputSource;

/** A module of the build, as its {@code pom.xml} describes it. */
record Pom(Path folder) {
  static final Pom ROOT = new Pom(Path.of(".."));

  static List<Pom> modules() {
    return ROOT.values("modules", "module").stream().map(ROOT::module).toList();
  }

  Pom module(String path) {
    return new Pom(folder.resolve(path));
  }

  String artifact() {
    return values("artifactId").getFirst();
  }

  String shortName() {
    return artifact().replaceFirst("^lathe-", "");
  }

  boolean isPublished() {
    return !values("properties", "maven.deploy.skip").contains("true");
  }

  boolean hasSources() {
    return Files.exists(folder.resolve("src/main/java"));
  }

  boolean isIntegration() {
    return folder.startsWith(ROOT.folder().resolve("integrations"));
  }

  boolean isProvider() {
    return Files.exists(
        folder.resolve("src/main/resources/META-INF/services/io.lathe.plan.Provider"));
  }

  /** Returns the text of each element at this path under {@code project}. */
  List<String> values(String... path) {
    StringBuilder query = new StringBuilder("/*");
    for (String name : path) {
      query.append("/*[local-name()='").append(name).append("']");
    }
    InputSource file = new InputSource(folder.resolve("pom.xml").toUri().toString());
    try {
      var xpath = XPathFactory.newDefaultInstance().newXPath();
      NodeList nodes = (NodeList) xpath.evaluate(query.toString(), file, XPathConstants.NODESET);
      return IntStream.range(0, nodes.getLength())
          .mapToObj(index -> nodes.item(index).getTextContent())
          .toList();
    } catch (XPathExpressionException e) {
      throw new AssertionError(folder.toString(), e);
    }
  }
}
