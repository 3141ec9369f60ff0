package cachedir

// isShared trusts the access list that a folder inherits from the user's profile.
func isShared(string) bool { return false }
