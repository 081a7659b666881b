package io.lathe.internal.hub;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.TextSettings;
import io.lathe.internal.util.UserFiles;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Turns a name into verified files in the cache, and downloads only what is not there. */
public final class Puller {
  private static final String TOKENIZER = "tokenizer.json";

  /**
   * A file in the cache.
   *
   * @param data the paths in the repository of its external data, which is in the cache too
   */
  public record Pulled(HubName name, Path path, List<String> data) {}

  private final HubSettings settings;
  private final Progress progress;
  private final Http http;
  private final HubApi api;

  public Puller(HubSettings settings, Progress progress) {
    this.settings = settings;
    this.progress = progress;
    this.http = new Http(settings, progress);
    this.api = new HubApi(settings, http);
  }

  /** Returns an ONNX file, and refuses any other kind before it is downloaded. */
  public Path model(HubName name) {
    if (name.file() != null && !HubName.isOnnx(name.file())) {
      throw new BadInputException(
          "%s is not an ONNX file; 'lathe hub info %s' lists those"
              .formatted(name, name.withFile(null)));
    }
    Pulled pulled = pull(name);
    if (name.file() == null) {
      progress.notice("using " + pulled.name);
    }
    return pulled.path;
  }

  /** Returns a file, under a name that gives its commit. */
  public Pulled pull(HubName name) {
    CachedRepository cached = new CachedRepository(settings.cache(), name.repository());
    progress.step("Looking up " + name.repository(), 0, 1);
    try {
      Optional<Pulled> local = fromCache(name, cached);
      if (local.isPresent() && (settings.offline() || HubName.isCommit(name.revisionOrMain()))) {
        return local.get();
      }
      if (settings.offline()) {
        throw notCached(name, cached);
      }
      HubApi.ModelInfo info;
      try {
        info = api.info(name, local.isPresent() ? 1 : Http.ATTEMPTS);
      } catch (UnavailableException e) {
        Pulled older = local.orElseThrow(() -> e);
        progress.notice(e.getMessage() + "; using the cached copy, which may not be the latest");
        return older;
      }
      Pulled pulled = fromHub(name, info, cached, local);
      String file = String.valueOf(pulled.name.file());
      if ((HubName.isOnnx(file) || file.equals(TOKENIZER)) && has(info, TOKENIZER)) {
        pullTextSettings(name, info, cached);
      }
      return pulled;
    } catch (IOException e) {
      throw new BadInputException(
          "cannot keep %s in %s: %s".formatted(name, settings.cache(), UserFiles.reason(e)), e);
    }
  }

  /**
   * Fetches what says how many tokens a sentence encoder reads. An export often lacks that, and
   * names the repository that has it. The model is of use without it, so a failure is a notice.
   */
  private void pullTextSettings(HubName name, HubApi.ModelInfo info, CachedRepository cached)
      throws IOException {
    Path tokenizer = cached.file(info.commit(), TOKENIZER);
    try {
      fetchTextSettings(name, info, cached);
      Optional<HubName> origin =
          TextSettings.origin(cached.snapshots().resolve(info.commit()))
              .filter(HubName::isRepository)
              .map(repository -> new HubName(repository, null, null));
      if (origin.isPresent() && TextSettings.beside(tokenizer).isEmpty()) {
        pullOrigin(origin.get());
      }
    } catch (BadInputException | UnavailableException e) {
      progress.notice("the model's limit on tokens is not known: " + e.getMessage());
    }
  }

  private void pullOrigin(HubName origin) throws IOException {
    HubApi.ModelInfo info;
    try {
      info = api.info(origin, Http.ATTEMPTS);
    } catch (BadInputException _) {
      // The name may be that of a folder on the exporter's machine.
      return;
    }
    if (has(info, TextSettings.FILE)) {
      CachedRepository cached = new CachedRepository(settings.cache(), origin.repository());
      fetchTextSettings(origin, info, cached);
      cached.setCommit(origin.revisionOrMain(), info.commit());
    }
  }

  private void fetchTextSettings(HubName name, HubApi.ModelInfo info, CachedRepository cached)
      throws IOException {
    RepositoryLock.holding(
        cached,
        progress,
        () -> {
          for (String file : TextSettings.FILES) {
            if (has(info, file)) {
              fetch(name, info, cached, file);
            }
          }
          return info;
        });
  }

  private static boolean has(HubApi.ModelInfo info, String path) {
    return info.files().stream().anyMatch(file -> file.path().equals(path));
  }

  /** Returns what the name stood for when it was last pulled, if all of that is intact. */
  private Optional<Pulled> fromCache(HubName name, CachedRepository cached) throws IOException {
    String commit = cached.commit(name.revisionOrMain()).orElse(null);
    if (commit == null) {
      return Optional.empty();
    }
    String file = name.file() != null ? name.file() : cached.model(commit).orElse(null);
    if (file == null || !isIntact(cached, commit, file)) {
      return Optional.empty();
    }
    List<String> data = ModelFiles.dataOf(file, cached.file(commit, file));
    for (String each : data) {
      if (!isIntact(cached, commit, each)) {
        return Optional.empty();
      }
    }
    return Optional.of(pulled(cached, commit, file, data));
  }

  /** A blob is named by its checksum, so it can be checked without the Hub. */
  private boolean isIntact(CachedRepository cached, String commit, String file) throws IOException {
    Path path = cached.file(commit, file);
    if (!Files.isRegularFile(path)) {
      return false;
    }
    Optional<String> checksum = cached.blobOf(path).map(blob -> String.valueOf(blob.getFileName()));
    if (checksum.isEmpty() || new RemoteFile(file, Files.size(path), checksum.get()).isIn(path)) {
      return true;
    }
    progress.notice("the cached " + file + " does not match its checksum");
    return false;
  }

  private Pulled fromHub(
      HubName name, HubApi.ModelInfo info, CachedRepository cached, Optional<Pulled> local)
      throws IOException {
    String file = name.file() != null ? name.file() : info.model();
    List<String> paths = info.files().stream().map(RemoteFile::path).toList();
    if (file == null || !paths.contains(file)) {
      throw new BadInputException(ModelFiles.advice(name, paths));
    }
    Path path = cached.file(info.commit(), file);
    // What has just been checked against the name of its blob need not be read again.
    if (local.isPresent() && local.get().path.equals(path) && Files.isSymbolicLink(path)) {
      return remembered(name, info, cached, local.get());
    }
    return RepositoryLock.holding(
        cached,
        progress,
        () -> {
          fetch(name, info, cached, file);
          List<String> data = ModelFiles.dataOf(file, path);
          for (String each : data) {
            fetch(name, info, cached, each);
          }
          return remembered(name, info, cached, pulled(cached, info.commit(), file, data));
        });
  }

  /** Comes last, so that a branch keeps its older, whole snapshot if a download fails. */
  private static Pulled remembered(
      HubName name, HubApi.ModelInfo info, CachedRepository cached, Pulled pulled)
      throws IOException {
    cached.setCommit(name.revisionOrMain(), info.commit());
    if (info.model() != null) {
      cached.setModel(info.commit(), info.model());
    }
    return pulled;
  }

  private void fetch(HubName name, HubApi.ModelInfo info, CachedRepository cached, String path)
      throws IOException {
    RemoteFile file =
        info.files().stream()
            .filter(each -> each.path().equals(path))
            .findFirst()
            .orElseThrow(
                () ->
                    new BadInputException(
                        name
                            + " needs the external data "
                            + path
                            + ", which the repository lacks"));
    if (!RemoteFile.isChecksum(file.checksum())) {
      String cause =
          info.gated() ? Http.gated(settings.token().isPresent()) : "the Hub gives no checksum";
      throw new BadInputException("cannot fetch " + name.withFile(path) + ": " + cause);
    }
    Path place = cached.file(info.commit(), path);
    if (file.isIn(place)) {
      return;
    }
    Path blob = cached.blobs().resolve(file.checksum());
    if (!file.isIn(blob)) {
      Files.createDirectories(cached.blobs());
      // Python takes a repository without this folder for a damaged one.
      Files.createDirectories(cached.snapshots());
      Path partial = cached.blobs().resolve(file.checksum() + CachedRepository.PARTIAL);
      new Download(http, api.address(name, info.commit(), file), file, progress).into(partial);
      Files.move(partial, blob, ATOMIC_MOVE);
    }
    cached.link(place, blob);
  }

  private static Pulled pulled(
      CachedRepository cached, String commit, String file, List<String> data) throws IOException {
    for (String each : data) {
      cached.gather(cached.file(commit, file));
      cached.gather(cached.file(commit, each));
    }
    return new Pulled(
        new HubName(cached.repository(), commit, file), cached.file(commit, file), data);
  }

  private UnavailableException notCached(HubName name, CachedRepository cached) throws IOException {
    Optional<String> commit = cached.commit(name.revisionOrMain());
    List<String> others =
        commit.isEmpty()
            ? List.of()
            : ModelFiles.models(CachedRepository.filesIn(cached.snapshots().resolve(commit.get())));
    return new UnavailableException(
        "HF_HUB_OFFLINE is set, and %s has no whole copy of %s; run 'lathe hub pull' while online"
                .formatted(settings.cache(), name)
            + (others.isEmpty() || name.file() != null
                ? ""
                : ", or name a cached file:" + ModelFiles.listed(name, others)));
  }
}
