package operation

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"keelson/internal/base/ansible"
)

// The places that a request's field can come from.
const (
	fromTask           = "task"
	fromInventory      = "inventory"
	fromRest           = "rest of inventory"
	fromVariables      = "variables"
	fromKnownVariables = "known variables"
	fromEndpoints      = "endpoints"
	fromKnown          = "known endpoints"
	fromFactsUsed      = "facts used"
	fromMail           = "mail"
	fromAllMail        = "all mail"
)

// field tells the plugin how to fetch one field of a request.
type field struct {
	Name      string   `json:"name"`
	From      string   `json:"from"`
	Of        []string `json:"of,omitempty"`
	By        string   `json:"by,omitempty"`
	Topic     string   `json:"topic,omitempty"`
	Values    []string `json:"values,omitzero"`    // the variables to evaluate
	Presences []string `json:"presences,omitzero"` // those of which only "is it set" is asked

	HasSecret bool `json:"has_secret,omitempty"` // among the variables, so the plugin files none of their values

	settings reflect.Type // the struct that has the variables
	required bool         // a message without which the operation does not run
}

func fieldsOf(request reflect.Type) []field {
	var fields []field
	for _, declared := range reflect.VisibleFields(request) {
		if declared.Anonymous { // its fields follow
			continue
		}
		f := field{Name: declared.Name, From: declared.Tag.Get("from"), By: declared.Tag.Get("by")}
		if of := declared.Tag.Get("of"); of != "" {
			f.Of = strings.Split(of, ",")
		}
		content := declared.Type
		if content.Kind() == reflect.Map || content.Kind() == reflect.Pointer {
			content = content.Elem()
		}
		switch f.From {
		case fromMail, fromAllMail:
			f.Topic, f.required = topicOf(content), content == declared.Type
		case fromVariables, fromKnownVariables:
			f.Values, f.Presences = variablesOf(content)
			f.settings, f.HasSecret = content, ansible.HasSecret(content)
		case fromTask, fromInventory, fromRest, fromEndpoints, fromKnown, fromFactsUsed:
		default:
			panic(fmt.Sprintf("%s.%s comes from %q, which is no source", request, f.Name, f.From))
		}
		fields = append(fields, f)
	}
	return fields
}

func topicOf(message reflect.Type) string {
	if message.Kind() == reflect.Pointer {
		message = message.Elem()
	}
	return message.String()
}

func variablesOf(settings reflect.Type) (values, presences []string) {
	values, presences = []string{}, []string{}
	for _, setting := range reflect.VisibleFields(settings) {
		name, _, _ := strings.Cut(setting.Tag.Get("arg"), ",")
		if variable, isPresence := strings.CutSuffix(name, " is set"); isPresence {
			presences = append(presences, variable)
		} else if name != "" {
			values = append(values, name)
		}
	}
	return values, presences
}

// Declaration is all that the plugin knows of an operation.
type Declaration struct {
	Place       Place    `json:"place"`
	Order       Order    `json:"order"`
	HandlesLoss bool     `json:"handles_loss"`
	Needs       []string `json:"needs"` // the topics of the messages without which it does not run
	Fields      []field  `json:"fields"`
}

// Declaration returns the operation's entry in declarations.json.
func (o *Operation) Declaration() Declaration {
	declared := Declaration{Place: o.Place, Order: o.Order, HandlesLoss: o.HandlesLoss}
	declared.Needs, declared.Fields = []string{}, []field{}
	if o.Order == Follows {
		declared.Order = "follows"
	}
	for _, f := range fieldsOf(o.request) {
		if f.From != fromTask {
			declared.Fields = append(declared.Fields, f)
		}
		if f.required {
			declared.Needs = append(declared.Needs, f.Topic)
		}
	}
	return declared
}

// Decode returns a pointer to the request that the plugin sent. A field that either side does not know is an error.
func (o *Operation) Decode(task *ansible.Task, sent Envelope) (request any, err error) {
	filled := reflect.New(o.request)
	return filled.Interface(), o.fill(task, sent, filled.Elem())
}

func (o *Operation) fill(task *ansible.Task, sent Envelope, request reflect.Value) error {
	fetched := map[string]json.RawMessage{}
	if sent.Fields != nil {
		if err := json.Unmarshal(sent.Fields, &fetched); err != nil {
			return err
		}
	}
	var parameters any = &struct{}{}
	for _, f := range fieldsOf(o.request) {
		into, text := request.FieldByName(f.Name), fetched[f.Name]
		delete(fetched, f.Name)
		switch {
		case f.From == fromTask:
			parameters = into.Addr().Interface()
		case text != nil && string(text) != "null":
			if err := f.decode(task, text, into); err != nil {
				return err
			}
		case f.required || f.From != fromMail:
			return fmt.Errorf("the operation %s got nothing for its field %s", o.Name, f.Name)
		}
	}
	if len(fetched) > 0 {
		return fmt.Errorf("the operation %s has no field %s", o.Name, slices.Sorted(maps.Keys(fetched))[0])
	}
	if sent.Given == nil {
		sent.Given = json.RawMessage("{}")
	}
	return task.Decode(sent.Given, parameters)
}

func (f field) decode(task *ansible.Task, text json.RawMessage, into reflect.Value) error {
	if slices.Contains([]string{fromVariables, fromKnownVariables, fromEndpoints, fromKnown}, f.From) {
		return decodeByHost(task, text, into)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into.Addr().Interface()); err != nil {
		return fmt.Errorf("the field %s cannot be read: %w", f.Name, err)
	}
	return nil
}

// decodeByHost reads the user's own text, which needs coercion. A field that is no map takes the one host's.
func decodeByHost(task *ansible.Task, text json.RawMessage, into reflect.Value) error {
	var byHost map[string]json.RawMessage
	if err := json.Unmarshal(text, &byHost); err != nil {
		return err
	}
	isMap := into.Kind() == reflect.Map
	if isMap {
		into.Set(reflect.MakeMap(into.Type()))
	}
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		one := into.Addr()
		if isMap {
			one = reflect.New(into.Type().Elem())
		}
		if err := task.Decode(withoutBlanks(byHost[host], one.Type().Elem()), one.Interface()); err != nil {
			// To the user, these are variables.
			return fmt.Errorf("%s: %s", host, strings.Replace(err.Error(), "argument ", "the variable ", 1))
		}
		if isMap {
			into.SetMapIndex(reflect.ValueOf(host), one.Elem())
		}
	}
	return nil
}

// withoutBlanks lets the empty string mean "not set", but for a plain text setting, which can tell for itself.
func withoutBlanks(text json.RawMessage, settings reflect.Type) json.RawMessage {
	var values map[string]json.RawMessage
	if json.Unmarshal(text, &values) != nil {
		return text
	}
	for _, setting := range reflect.VisibleFields(settings) {
		name, _, _ := strings.Cut(setting.Tag.Get("arg"), ",")
		isText := setting.Type.Kind() == reflect.String || setting.Type == reflect.TypeFor[*string]()
		isPlainText := isText && setting.Tag.Get("default")+setting.Tag.Get("choices") == ""
		if string(values[name]) == `""` && !isPlainText {
			delete(values, name)
		}
	}
	text, _ = json.Marshal(values) // it was JSON before
	return text
}
