package io.lathe.internal.hub;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.error.UnavailableException;
import io.lathe.internal.util.Json;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The Hub's endpoints for models. */
public final class HubApi {
  private static final int MOST_PAGE_BYTES = 64 << 20;
  private static final int MOST_PAGES = 1000;
  private static final int SEARCH_PAGE = 100;
  private static final String LICENCE_TAG = "license:";
  private static final Pattern NEXT = Pattern.compile("<([^>]*)>[^,<]*;\\s*rel=\"?next\\b");

  /** What the Hub says of a repository. */
  public record Summary(
      String name, @Nullable String task, @Nullable String licence, long downloads, long likes) {}

  /**
   * A repository at one commit.
   *
   * @param model the file that the repository's name stands for, if there is one
   */
  public record ModelInfo(
      Summary repository,
      String commit,
      boolean gated,
      @Nullable String model,
      List<RemoteFile> files) {}

  private record Page(JsonNode body, @Nullable URI next) {}

  private final HubSettings settings;
  private final Http http;

  public HubApi(HubSettings settings, Progress progress) {
    this(settings, new Http(settings, progress));
  }

  HubApi(HubSettings settings, Http http) {
    this.settings = settings;
    this.http = http;
  }

  /** Returns repositories with ONNX files whose names hold the words, the most used first. */
  public List<Summary> search(String words, @Nullable String task, int limit) {
    String query =
        "/api/models?filter=onnx&sort=downloads&direction=-1&limit="
            + Math.min(limit, SEARCH_PAGE)
            + (words.isBlank() ? "" : "&search=" + encoded(words))
            + (task == null ? "" : "&pipeline_tag=" + encoded(task));
    return pages(address(query), "search results", limit).stream().map(HubApi::summary).toList();
  }

  public ModelInfo info(HubName name) {
    return info(name, Http.ATTEMPTS);
  }

  /** Gives up on the first request, which shows whether the Hub is there, after so many tries. */
  ModelInfo info(HubName name, int attempts) {
    String subject = name.withFile(null).toString();
    String base = "/api/models/" + name.repository();
    JsonNode about =
        page(address(base + "/revision/" + encoded(name.revisionOrMain())), subject, attempts).body;
    String commit = about.path("sha").asText();
    if (!HubName.isCommit(commit)
        || (HubName.isCommit(name.revisionOrMain()) && !commit.equals(name.revision()))) {
      throw unexpected(subject, "it does not name the commit");
    }
    // From here on the commit is named, so that a push in the meantime cannot mix two versions.
    List<RemoteFile> files =
        pages(address(base + "/tree/" + commit + "?recursive=true"), subject, Integer.MAX_VALUE)
            .stream()
            .filter(entry -> entry.path("type").asText().equals("file"))
            .map(HubApi::file)
            .filter(file -> HubName.staysInside(file.path()))
            .toList();
    return new ModelInfo(
        summary(about),
        commit,
        about.path("gated").isTextual() || about.path("gated").asBoolean(),
        ModelFiles.choose(files.stream().map(RemoteFile::path).toList()).orElse(null),
        files);
  }

  URI address(HubName name, String commit, RemoteFile file) {
    String path = encoded(file.path()).replace("%2F", "/");
    return address("/" + name.repository() + "/resolve/" + commit + "/" + path);
  }

  private URI address(String path) {
    return URI.create(settings.endpoint() + path);
  }

  private List<JsonNode> pages(URI first, String subject, int limit) {
    List<JsonNode> items = new ArrayList<>();
    Set<URI> seen = new HashSet<>();
    URI next = first;
    while (next != null && items.size() < limit) {
      if (!seen.add(next) || seen.size() > MOST_PAGES) {
        throw unexpected(subject, "its pages have no end");
      }
      Page page = page(next, subject, Http.ATTEMPTS);
      if (!page.body.isArray()) {
        throw unexpected(subject, "it is not a list");
      }
      page.body.forEach(items::add);
      next = page.next;
    }
    return items.subList(0, Math.min(limit, items.size()));
  }

  private Page page(URI uri, String subject, int attempts) {
    return http.persist(
        subject,
        attempts,
        () -> 0,
        () -> {
          HttpURLConnection response = http.get(uri, subject, 0);
          try (InputStream in = response.getInputStream()) {
            Matcher link = NEXT.matcher(requireNonNullElse(response.getHeaderField("Link"), ""));
            return new Page(
                Json.parse(in.readNBytes(MOST_PAGE_BYTES), JsonNode.class),
                link.find() ? Http.follow(uri, link.group(1)) : null);
          } catch (JacksonException e) {
            throw new IOException("the answer is cut short, or is not JSON", e);
          }
        });
  }

  private UnavailableException unexpected(String subject, String fault) {
    return new UnavailableException(
        "cannot use what %s answers for %s: %s".formatted(settings.endpoint(), subject, fault));
  }

  private static Summary summary(JsonNode model) {
    String licence = null;
    for (JsonNode tag : model.path("tags")) {
      if (tag.asText().startsWith(LICENCE_TAG)) {
        licence = tag.asText().substring(LICENCE_TAG.length());
      }
    }
    return new Summary(
        "hf:" + model.path("id").asText(),
        model.path("pipeline_tag").textValue(),
        licence,
        model.path("downloads").asLong(),
        model.path("likes").asLong());
  }

  private static RemoteFile file(JsonNode entry) {
    JsonNode stored = entry.hasNonNull("lfs") ? entry.path("lfs") : entry;
    return new RemoteFile(
        entry.path("path").asText(), stored.path("size").asLong(), stored.path("oid").asText());
  }

  private static String encoded(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }
}
