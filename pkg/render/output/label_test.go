package output

import (
	"fmt"
	"testing"
)

func TestWithLabelGivesWhatWithLabelsDoes(t *testing.T) {
	metadata := []string{`{}`, `null`, `"text"`, `{"name":"a"}`, `{"annotations":{"labels":"a"}}`, `{"annotations":{"a":"\"b\u003c"},"name":"a"}`}
	for _, labels := range []string{`{}`, `null`, `[]`, `"a"`, `{"a":"1"}`, `{"z":"1"}`, `{"a":"1","y":"}","z":"3"}`, `{"key":"old"}`, `{"a":1}`, `{"a":null}`, `{"\u003c":"a"}`} {
		metadata = append(metadata, `{"labels":`+labels+`}`, `{"annotations":{"a":"b"},"labels":`+labels+`,"name":"a"}`)
	}
	for _, text := range metadata {
		for _, object := range []string{`{"metadata":` + text + `}`, `{"data":{"metadata":{"labels":{"a":"b"}}},"metadata":` + text + `,"spec":{}}`, `{}`} {
			got, err := WithLabel([]byte(object), "key", "<value>")
			want, wantErr := WithLabels([]byte(object), map[string]string{"key": "<value>"})
			if string(got) != string(want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Errorf("%s gave %s and %v, want %s and %v", object, got, err, want, wantErr)
			}
		}
	}
}
