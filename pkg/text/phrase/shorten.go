package phrase

// Shorten cuts text to at most longest characters. It takes out the middle,
// because an error starts with what failed and ends with the cause.
func Shorten(text string, longest int) string {
	const gap = " ... "
	runes := []rune(text)
	if len(runes) <= longest {
		return text
	}
	room := max(longest-len(gap), 0)
	start := room / 3
	return string(runes[:start]) + gap + string(runes[len(runes)-(room-start):])
}
