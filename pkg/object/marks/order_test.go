package marks

import (
	"strings"
	"testing"
)

func TestOrderOf(t *testing.T) {
	for annotations, want := range map[string]Order{
		``:                                   {},
		`"@sync-wave":"0"`:                   {StatesWave: true},
		`"@sync-wave":"-5"`:                  {Wave: -5, StatesWave: true},
		`"@sync-wave":"late"`:                {},
		`"@hook":"Sync"`:                     {Hook: true},
		`"@hook":"PostSync, presync"`:        {Hook: true, Phase: PreSync},
		`"@hook":"Skip"`:                     {},
		`"@hook-delete-policy":"HookFailed"`: {},
		`"@hook":"PostSync","@sync-wave":"2","@hook-delete-policy":"BeforeHookCreation,HookSucceeded"`: {
			Hook: true, Phase: PostSync, Wave: 2, StatesWave: true, DeleteIfSucceeded: true,
		},
	} {
		if got := OrderOf([]byte(`{"metadata":{"annotations":{` + strings.ReplaceAll(annotations, "@", argo) + `}}}`)); got != want {
			t.Errorf("%s: got %+v, want %+v", annotations, got, want)
		}
	}
}
