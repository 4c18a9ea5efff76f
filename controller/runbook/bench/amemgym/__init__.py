"""AMemGym: an assistant must keep up with a user whose circumstances change."""
