package io.lathe.agent;

import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.model.Model;

/** A model and its traffic, under the name by which an agent knows them. */
record Registration(String name, String description, Model model, Workload workload) {
  Registration {
    // The name becomes a folder's, and is all that an argument can say of the file system.
    if (!name.matches("[A-Za-z0-9][A-Za-z0-9_-]{0,63}")) {
      throw new BadInputException(
          "'%s' cannot name a workload: use up to 64 ASCII letters, digits, - and _, with a letter or digit first"
              .formatted(name));
    }
  }
}
