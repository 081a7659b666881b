package io.lathe.internal.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.inspect.GraphLayout.Link;
import io.lathe.internal.inspect.GraphLayout.Point;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class GraphLayoutTest {
  @Test
  void boxesNeverOverlapAndRoutesJoinTheirBoxes() {
    Random random = new Random(1);
    // The last is more than one slice.
    for (int boxes : new int[] {1, 2, 30, 60, 640}) {
      Set<Link> distinct = new LinkedHashSet<>();
      for (int to = 1; to < boxes; to++) {
        distinct.add(new Link(to - 1 - random.nextInt(Math.min(to, 2)), to));
        if (random.nextInt(8) == 0) {
          int other = to - 1 - random.nextInt(Math.min(to, 20));
          // Folded modules can need each other.
          distinct.add(random.nextInt(4) == 0 ? new Link(to, other) : new Link(other, to));
        }
      }
      List<Link> links = List.copyOf(distinct);

      GraphLayout layout = GraphLayout.of(boxes, links);

      List<Point> corners = layout.corners();
      assertThat(corners).hasSize(boxes);
      for (int i = 0; i < boxes; i++) {
        Point box = corners.get(i);
        assertThat(box.x()).isBetween(0, layout.width() - GraphLayout.BOX_WIDTH);
        assertThat(box.y()).isBetween(0, layout.height() - GraphLayout.BOX_HEIGHT);
        assertThat(corners.subList(0, i).stream().filter(other -> near(other, box.x(), box.y(), 1)))
            .isEmpty();
      }
      assertThat(layout.routes().stream().filter(List::isEmpty).count())
          .isLessThanOrEqualTo(boxes / 10);
      for (int i = 0; i < links.size(); i++) {
        List<Integer> route = layout.routes().get(i);
        if (!route.isEmpty()) {
          assertThat(touches(corners.get(links.get(i).from()), route.getFirst(), route.get(1)))
              .isTrue();
          assertThat(
                  touches(
                      corners.get(links.get(i).to()), route.get(route.size() - 2), route.getLast()))
              .isTrue();
        }
      }
    }
  }

  private static boolean touches(Point corner, int x, int y) {
    return near(corner, x - GraphLayout.BOX_WIDTH / 2, y - GraphLayout.BOX_HEIGHT / 2, 0.55);
  }

  private static boolean near(Point corner, int x, int y, double boxes) {
    return Math.abs(corner.x() - x) < boxes * GraphLayout.BOX_WIDTH
        && Math.abs(corner.y() - y) < boxes * GraphLayout.BOX_HEIGHT;
  }
}
