"""Problems built from a graph of quantities, and worded from sentence frames."""
