// Holds one edge of a square plate at 100 degrees, and watches its middle approach 25.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <vector>

#include "heat.h"

int main() {
    const int64_t n = 65;
    std::vector<double> u(n * n);
    std::fill_n(u.begin(), n, 100.0);

    std::unique_ptr<heat_workspace, void (*)(heat_workspace *)> workspace(heat_workspace_new(0), heat_workspace_free);
    for (int round = 1; workspace && round <= 8; round++) {
        if (heat_with(workspace.get(), u.data(), 0.25, 1000, n, n) != 0) {
            std::fprintf(stderr, "%s\n", heat_error(workspace.get()));
            return 1;
        }
        std::printf("after %d steps: %.2f\n", 1000 * round, u[n / 2 * n + n / 2]);
    }
}
