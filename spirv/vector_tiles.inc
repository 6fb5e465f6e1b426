// PACK is always 1 here; see vector_lanes.inc.
