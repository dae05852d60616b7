package table

import "strings"

// ByHost returns a line for each text, which begins with all the hosts that have that text. It keeps their order.
func ByHost(hosts []string, texts map[string]string) []string {
	var order []string
	sharing := map[string][]string{}
	for _, host := range hosts {
		if text := texts[host]; text != "" {
			if sharing[text] == nil {
				order = append(order, text)
			}
			sharing[text] = append(sharing[text], host)
		}
	}
	lines := []string{}
	for _, text := range order {
		lines = append(lines, strings.Join(sharing[text], ", ")+": "+text)
	}
	return lines
}
